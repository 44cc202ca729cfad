"""Kinds that need no neural network library."""
