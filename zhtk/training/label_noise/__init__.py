"""Estimates how many training labels are wrong, and finds the rows that are likely to have them."""
