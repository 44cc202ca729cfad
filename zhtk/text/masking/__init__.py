"""Finds phone numbers and other identifiers, and replaces them."""
