"""Reads, writes and checks model files. `models/loading.py` builds a model from their contents."""
