"""Learns from more than the labelled rows: unlabelled rows, a teacher model, and the names of the classes."""
