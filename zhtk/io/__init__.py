"""Formats in and out, and batches of records."""

from typing import Literal, get_args

ReadFormat = Literal[
    "jsonl",
    "json",
    "csv",
    "tsv",
    "xlsx",
    "xls",
    "fasttext",
    "lines",
    "parquet",
    "rasa",
    "label-studio",
    "doccano",
    "instruction",
    "chat",
    "pandas",
    "keyed",
    "wrapped",
]
WriteFormat = Literal["jsonl", "csv", "tsv", "xlsx", "fasttext"]
MatrixFormat = Literal["npz", "svmlight"]

READ_FORMATS: tuple[str, ...] = get_args(ReadFormat)
WRITE_FORMATS: tuple[str, ...] = get_args(WriteFormat)
MATRIX_FORMATS: tuple[str, ...] = get_args(MatrixFormat)
