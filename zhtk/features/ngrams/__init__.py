"""Counts n-grams, keeps a vocabulary of them, and weights them."""
