"""Formats in and out, and batches of records."""

from typing import Literal, get_args

ReadFormat = Literal["jsonl", "json", "csv", "tsv", "xlsx", "xls", "fasttext", "lines", "parquet"]
WriteFormat = Literal["jsonl", "csv", "tsv", "xlsx", "fasttext"]
MatrixFormat = Literal["npz", "svmlight"]

WRITE_FORMATS: tuple[str, ...] = get_args(WriteFormat)
MATRIX_FORMATS: tuple[str, ...] = get_args(MatrixFormat)
