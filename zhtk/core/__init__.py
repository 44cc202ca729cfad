"""Errors, rows, labels, options, arrays, hashing and splits: what every package uses."""
