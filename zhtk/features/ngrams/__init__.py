"""Counts, numbers and weights n-grams."""
