"""Trains, loads and applies word vectors."""
