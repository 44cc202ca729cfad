"""Sparse rows in CSR form, without the cost of importing SciPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets, ragged_positions, segment_sums

STORED_PARTS = ("bounds", "columns", "values")  # the arrays' names in a model file
_GATHERED_NUMBERS = 1 << 17


class Sparse(NamedTuple):
    indptr: Array
    indices: Array
    values: Array

    @property
    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    def select(self, kept: Array) -> "Sparse":
        """Only the entries that a mask keeps."""
        at = np.flatnonzero(kept)
        return Sparse(np.searchsorted(at, self.indptr), self.indices.take(at), self.values.take(at))

    def between(self, first: int, last: int) -> "Sparse":
        """Those rows, without a copy of their entries."""
        bounds = self.indptr[first : last + 1]
        return Sparse(bounds - bounds[0], self.indices[bounds[0] : bounds[-1]], self.values[bounds[0] : bounds[-1]])

    def take_rows(self, rows: Array) -> "Sparse":
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        at = ragged_positions(self.indptr[rows], lengths)
        return Sparse(offsets(lengths), self.indices.take(at), self.values.take(at))

    @property
    def row_of_entry(self) -> Array:
        return np.repeat(np.arange(len(self.indptr) - 1), self.lengths)

    def dense(self, first: int, last: int) -> Array:
        """The columns from `first` to before `last`."""
        part = self.select((self.indices >= first) & (self.indices < last))
        table = np.zeros((len(self.indptr) - 1, last - first), np.float32)
        table[part.row_of_entry, part.indices - first] = part.values
        return table

    @classmethod
    def one_hot(cls, columns: Array) -> "Sparse":
        return cls(np.arange(len(columns) + 1), columns.astype(np.int32), np.ones(len(columns), np.float32))

    @classmethod
    def from_dense(cls, table: Array) -> "Sparse":
        rows, columns = np.nonzero(table)
        values = table[rows, columns].astype(np.float32)
        return cls(offsets(np.bincount(rows, minlength=len(table))), columns.astype(np.int32), values)

    def to_scipy(self, size: int) -> Any:
        from scipy.sparse import csr_array

        indptr = self.indptr.astype(np.int32) if len(self.indices) < 1 << 31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(len(indptr) - 1, size))

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Sparse":
        rows = matrix.tocsr()
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(np.float32))

    def transposed(self, size: int) -> "Sparse":
        return Sparse.from_scipy(self.to_scipy(size).T)

    def to_state(self, name: str) -> dict[str, Array]:
        return {f"{name}.{part}": array for part, array in zip(STORED_PARTS, self, strict=True)}

    @classmethod
    def from_state(cls, state: dict[str, Array], name: str) -> "Sparse":
        return cls(*(state[f"{name}.{part}"] for part in STORED_PARTS))

    def present(self) -> "Sparse":
        """One for each entry, however often it occurred."""
        return Sparse(self.indptr, self.indices, np.ones(len(self.indices), np.float32))

    def scale_rows(self, factors: Array) -> "Sparse":
        return Sparse(self.indptr, self.indices, self.values * np.repeat(factors.astype(np.float32), self.lengths))

    def normalised(self, power: int) -> "Sparse":
        """Rows of unit sum (power 1) or unit length (power 2)."""
        sizes = segment_sums(np.abs(self.values) ** power, self.indptr) ** (1 / power)
        return self.scale_rows(1 / np.where(sizes > 0, sizes, 1))

    def times(self, matrix: Array) -> Array:
        """The product with a dense matrix. Rows of equal length go through one batched multiplication."""
        lengths = self.lengths
        product = np.zeros((len(lengths), matrix.shape[1]), np.float32)
        order = np.argsort(lengths, kind="stable")
        ordered = lengths[order]
        start = int(np.searchsorted(ordered, 1))
        while start < len(order):
            length = int(ordered[start])
            room = max(_GATHERED_NUMBERS // (length * matrix.shape[1]), 1)
            rows = order[start : min(int(np.searchsorted(ordered, length + 1)), start + room)]
            at = self.indptr[rows, None] + np.arange(length)
            gathered = matrix.take(self.indices.take(at), axis=0).astype(np.float32, copy=False)
            product[rows] = (self.values.take(at)[:, None, :] @ gathered)[:, 0]
            start += len(rows)
        return product


class SparseBuilder:
    """Like `stack`, but it grows in place, so the entries are never in memory twice."""

    def __init__(self) -> None:
        self._lengths: list[Array] = []
        self._indices, self._values = np.zeros(0, np.int32), np.zeros(0, np.uint8)

    def extend(self, parts: Sequence[Sparse]) -> None:
        start, added = len(self._indices), sum(len(part.indices) for part in parts)
        self._values = self._values.astype(
            np.result_type(self._values, *{part.values.dtype for part in parts}), copy=False
        )
        for whole, pieces in (
            (self._indices, [part.indices for part in parts]),
            (self._values, [part.values for part in parts]),
        ):
            whole.resize(start + added, refcheck=False)
            np.concatenate(pieces, out=whole[start:])
        self._lengths += [part.lengths.astype(np.int32) for part in parts]

    def finish(self) -> Sparse:
        return Sparse(offsets(np.concatenate(self._lengths)), self._indices, self._values)


def stack(parts: Sequence[Sparse]) -> Sparse:
    if len(parts) == 1:
        return parts[0]
    return Sparse(
        offsets(np.concatenate([part.lengths for part in parts])),
        np.concatenate([part.indices for part in parts]),
        np.concatenate([part.values for part in parts]),
    )
