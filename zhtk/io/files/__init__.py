"""Handles files as such: atomic writes, guards against overwriting, the state of a pipe, and the cache."""
