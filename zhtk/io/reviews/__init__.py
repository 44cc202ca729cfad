"""Merges the review sheets that `audit` writes back into the rows that they came from."""
