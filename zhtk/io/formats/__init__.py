"""Recognises, reads and writes each file format. Reading starts in `opening`, and `registry` lists the formats."""
