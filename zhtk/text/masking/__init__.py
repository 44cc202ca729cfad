"""Finds phone numbers and other personal identifiers, and replaces them with placeholders.

`forms.py` has the patterns, and `cues.py` the words that announce an identifier. `identifiers.py` masks a text,
`columns.py` searches a table's cell, and `records.py` masks a whole record.
"""
