"""Learns from more than the labelled rows: unlabelled rows, a teacher model, class names and titles."""
