"""Writes the rows' vectors as a matrix that other tools can read, in npz or svmlight format."""

from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from zhtk.core.labels import LabelSet, class_sizes, format_label, natural_sort_key
from zhtk.io.formats.jsonl import dumps
from zhtk.io.writer import write_all

if TYPE_CHECKING:
    from zhtk.core.vectors import Vectors

_MAX_FEATURE_NAME_LENGTH = 40  # longer names are cut, because NumPy pads every name to the longest
_ROWS_PER_WRITE = 4096


def write_npz(file: BinaryIO, vectors: "Vectors", labels: list[LabelSet | None], features: list[str] | None) -> None:
    """Write a sparse matrix that `scipy.sparse.load_npz` reads. `numpy.load` also gives `labels` and `features`."""
    indptr, indices, values = vectors.sparse
    arrays = {
        "format": b"csr",
        "shape": (len(vectors), vectors.size),
        "indptr": indptr,
        "indices": indices,
        "data": values,
    }
    arrays["labels"] = [format_label(label or "", ",") for label in labels]
    if features is not None:
        arrays["features"] = np.array(features, f"U{min(max(map(len, features)), _MAX_FEATURE_NAME_LENGTH)}")
    np.savez(file, **arrays)  # type: ignore[arg-type]


def write_svmlight(file: BinaryIO, vectors: "Vectors", labels: list[LabelSet | None]) -> None:
    """Write one svmlight line for each row, with feature indices that start at 1.

    If the labels are not numbers, the classes are numbered from 1, and a comment on the first line lists them.
    """
    names = sorted(class_sizes(labels), key=natural_sort_key)
    class_numbers = {name: name for name in names}
    if not all(name.removeprefix("-").isdecimal() for name in names):
        class_numbers = {name: str(number) for number, name in enumerate(names, 1)}
        write_all(file, b"# labels: " + dumps({number: name for name, number in class_numbers.items()}) + b"\n")
    targets = {label: ",".join(class_numbers[name] for name in label or ()) or "0" for label in set(labels)}
    for first in range(0, len(labels), _ROWS_PER_WRITE):
        rows = range(first, min(first + _ROWS_PER_WRITE, len(labels)))
        indptr, indices, values = vectors.take(rows).sparse
        entries = list(map("{}:{:.7g}".format, (indices + 1).tolist(), values.tolist()))
        spans = zip(rows, pairwise(indptr.tolist()), strict=True)
        lines = [f"{targets[labels[row]]} {' '.join(entries[start:end])}\n" for row, (start, end) in spans]
        write_all(file, "".join(lines).encode())
