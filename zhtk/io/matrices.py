"""Vectors for other tools: NumPy's npz, and svmlight lines."""

from itertools import pairwise
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from zhtk.core.labels import LabelSet, class_sizes, natural_order, shown
from zhtk.io.formats.jsonl import dumps
from zhtk.io.writer import write_all

if TYPE_CHECKING:
    from zhtk.core.vectors import Vectors

_LONGEST_NAME = 40  # NumPy gives every string the room of the longest
_LINES_AT_ONCE = 4096


def write_npz(file: BinaryIO, vectors: "Vectors", labels: list[LabelSet | None], features: list[str] | None) -> None:
    """`scipy.sparse.load_npz` reads it, and `numpy.load` also gives `labels` and `features`."""
    indptr, indices, values = vectors.sparse
    arrays = {
        "format": b"csr",
        "shape": (len(vectors), vectors.size),
        "indptr": indptr,
        "indices": indices,
        "data": values,
    }
    arrays["labels"] = [shown(label or "", ",") for label in labels]
    if features is not None:
        arrays["features"] = np.array(features, f"U{min(max(map(len, features)), _LONGEST_NAME)}")
    np.savez(file, **arrays)  # type: ignore[arg-type]


def write_svmlight(file: BinaryIO, vectors: "Vectors", labels: list[LabelSet | None]) -> None:
    """Indices start at 1. Labels that are not numbers are numbered from 1, as a first comment line says."""
    names = sorted(class_sizes(labels), key=natural_order)
    number = {name: name for name in names}
    if not all(name.removeprefix("-").isdecimal() for name in names):
        number = {name: str(at) for at, name in enumerate(names, 1)}
        write_all(file, b"# labels: " + dumps({at: name for name, at in number.items()}) + b"\n")
    targets = {label: ",".join(number[name] for name in label or ()) or "0" for label in set(labels)}
    for first in range(0, len(labels), _LINES_AT_ONCE):
        rows = range(first, min(first + _LINES_AT_ONCE, len(labels)))
        indptr, indices, values = vectors.take(rows).sparse
        entries = list(map("{}:{:.7g}".format, (indices + 1).tolist(), values.tolist()))
        spans = zip(rows, pairwise(indptr.tolist()), strict=True)
        write_all(file, "".join(f"{targets[labels[row]]} {' '.join(entries[a:b])}\n" for row, (a, b) in spans).encode())
