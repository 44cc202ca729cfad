"""Decides which cells of a row are the text and the label.

A column's "role" is "text" or "label". `table` turns rows of cells into records, and `fields` gives fields their roles.
"""
