"""Defines what every other package uses: errors, rows, labels, settings, arrays, hashes and splits."""
