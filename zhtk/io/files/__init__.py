"""Handles files whatever their format: atomic writes, encodings, overwrite guards, pipe state and the cache."""
