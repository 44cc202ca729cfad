"""Formats in and out, and batches of records."""

READ_FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "xls", "fasttext", "lines", "parquet")
WRITE_FORMATS = ("jsonl", "csv", "tsv", "xlsx", "fasttext")
MATRIX_FORMATS = ("npz", "svmlight")
