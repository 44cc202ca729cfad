"""Decides which cells of a row are the text and the label."""
