"""Recognises, reads and writes each file format."""
