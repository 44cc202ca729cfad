"""Holds the text tools that steps are built from: the segmenter, lexicons, stop lists, stemmers and masking."""
