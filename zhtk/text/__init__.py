"""What steps are made of: the segmenter, lexicons, stop lists, phrases and stemmers."""
