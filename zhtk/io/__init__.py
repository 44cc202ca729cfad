"""Reads rows from files and pipes, and writes them out again.

Start with `reader.py` and `writer.py`. This module lists the names of the formats.
"""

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
