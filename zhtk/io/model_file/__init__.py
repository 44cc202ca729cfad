"""Reads, writes and checks the model file, apart from what its contents mean."""
