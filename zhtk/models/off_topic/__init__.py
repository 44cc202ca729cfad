"""Detects texts that are unlike the training rows, and lowers their scores."""
