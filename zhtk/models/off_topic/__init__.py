"""Detects texts that are unlike the training rows, and caps their scores."""
