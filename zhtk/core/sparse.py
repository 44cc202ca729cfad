"""Provides a small sparse matrix class, so that prediction need not import SciPy, which is slow to load."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets, segment_indices, segment_sums

STATE_ARRAY_NAMES = ("bounds", "columns", "values")  # the arrays' names in a model file
_MAX_GATHERED_NUMBERS = 1 << 17  # how many numbers `matmul` copies from the dense matrix at a time


class Sparse(NamedTuple):
    """A sparse matrix in CSR (compressed sparse row) form. It does not store its number of columns."""

    indptr: Array  # the entries of row n go from `indptr[n]` to `indptr[n + 1]`
    indices: Array  # the column of each entry
    values: Array

    @property
    def lengths(self) -> Array:
        """Return the number of entries in each row."""
        return self.indptr[1:] - self.indptr[:-1]

    def select_entries(self, is_kept: Array) -> "Sparse":
        """Return the same rows with only some of their entries. `is_kept` has one boolean for each entry."""
        entries = np.flatnonzero(is_kept)
        return Sparse(np.searchsorted(entries, self.indptr), self.indices.take(entries), self.values.take(entries))

    def slice_rows(self, start: int, end: int) -> "Sparse":
        """Return the rows from `start` up to, but not including, `end`. Their entries are not copied."""
        bounds = self.indptr[start : end + 1]
        return Sparse(bounds - bounds[0], self.indices[bounds[0] : bounds[-1]], self.values[bounds[0] : bounds[-1]])

    def take_rows(self, rows: Array) -> "Sparse":
        """Return the rows at these indices, in that order."""
        lengths = self.indptr[rows + 1] - self.indptr[rows]
        entries = segment_indices(self.indptr[rows], lengths)
        return Sparse(offsets(lengths), self.indices.take(entries), self.values.take(entries))

    @property
    def row_of_entry(self) -> Array:
        """Return the row number of each entry."""
        return np.repeat(np.arange(len(self.indptr) - 1), self.lengths)

    def dense_columns(self, start: int, end: int) -> Array:
        """Return the columns from `start` up to, but not including, `end`, as a dense matrix."""
        selected = self.select_entries((self.indices >= start) & (self.indices < end))
        matrix = np.zeros((len(self.indptr) - 1, end - start), np.float32)
        matrix[selected.row_of_entry, selected.indices - start] = selected.values
        return matrix

    @classmethod
    def one_hot(cls, columns: Array) -> "Sparse":
        """Return a matrix whose row n has a single 1, in the column `columns[n]`."""
        return cls(np.arange(len(columns) + 1), columns.astype(np.int32), np.ones(len(columns), np.float32))

    @classmethod
    def from_dense(cls, matrix: Array) -> "Sparse":
        rows, columns = np.nonzero(matrix)
        values = matrix[rows, columns].astype(np.float32)
        return cls(offsets(np.bincount(rows, minlength=len(matrix))), columns.astype(np.int32), values)

    def to_scipy(self, size: int) -> Any:
        """Return the matrix as a SciPy `csr_array` with `size` columns."""
        from scipy.sparse import csr_array

        indptr = self.indptr.astype(np.int32) if len(self.indices) < 1 << 31 else self.indptr
        return csr_array((self.values, self.indices, indptr), shape=(len(indptr) - 1, size))

    @classmethod
    def from_scipy(cls, matrix: Any) -> "Sparse":
        rows = matrix.tocsr()
        return cls(rows.indptr.astype(np.int64), rows.indices.astype(np.int32), rows.data.astype(np.float32))

    def transposed(self, size: int) -> "Sparse":
        """Return the transpose of this matrix, which has `size` columns."""
        return Sparse.from_scipy(self.to_scipy(size).T)

    def to_state(self, name: str) -> dict[str, Array]:
        """Return the three arrays for a model's state, under names that start with `name`."""
        return {f"{name}.{suffix}": array for suffix, array in zip(STATE_ARRAY_NAMES, self, strict=True)}

    @classmethod
    def from_state(cls, state: dict[str, Array], name: str) -> "Sparse":
        """Return the matrix that `to_state` stored under this name."""
        return cls(*(state[f"{name}.{suffix}"] for suffix in STATE_ARRAY_NAMES))

    def binary(self) -> "Sparse":
        """Return the matrix with the value of every entry set to 1."""
        return Sparse(self.indptr, self.indices, np.ones(len(self.indices), np.float32))

    def scale_rows(self, factors: Array) -> "Sparse":
        """Return the matrix with each row multiplied by its factor."""
        return Sparse(self.indptr, self.indices, self.values * np.repeat(factors.astype(np.float32), self.lengths))

    def normalised(self, power: int) -> "Sparse":
        """Return the matrix with each row divided by its L1 norm (`power=1`) or its L2 norm (`power=2`)."""
        norms = segment_sums(np.abs(self.values) ** power, self.indptr) ** (1 / power)
        return self.scale_rows(1 / np.where(norms > 0, norms, 1))

    def matmul(self, matrix: Array) -> Array:
        """Return the product of this matrix and a dense one.

        For speed, rows with the same number of entries go through one batched multiplication.
        """
        lengths = self.lengths
        product = np.zeros((len(lengths), matrix.shape[1]), np.float32)
        order = np.argsort(lengths, kind="stable")
        sorted_lengths = lengths[order]
        start = int(np.searchsorted(sorted_lengths, 1))  # skip the empty rows
        while start < len(order):
            length = int(sorted_lengths[start])
            max_rows = max(_MAX_GATHERED_NUMBERS // (length * matrix.shape[1]), 1)
            rows = order[start : min(int(np.searchsorted(sorted_lengths, length + 1)), start + max_rows)]
            entries = self.indptr[rows, None] + np.arange(length)
            gathered = matrix.take(self.indices.take(entries), axis=0).astype(np.float32, copy=False)
            product[rows] = (self.values.take(entries)[:, None, :] @ gathered)[:, 0]
            start += len(rows)
        return product


class SparseBuilder:
    """Builds a matrix from batches of rows. Unlike `vstack`, it grows in place, so no entry is in memory twice."""

    def __init__(self) -> None:
        self._lengths: list[Array] = []
        self._indices = np.zeros(0, np.int32)
        self._values = np.zeros(0, np.uint8)  # `extend` widens the type when it must

    def extend(self, matrices: Sequence[Sparse]) -> None:
        """Append the rows of these matrices."""
        start = len(self._indices)
        added = sum(len(matrix.indices) for matrix in matrices)
        self._values = self._values.astype(
            np.result_type(self._values, *{matrix.values.dtype for matrix in matrices}), copy=False
        )
        for whole, pieces in (
            (self._indices, [matrix.indices for matrix in matrices]),
            (self._values, [matrix.values for matrix in matrices]),
        ):
            whole.resize(start + added, refcheck=False)
            np.concatenate(pieces, out=whole[start:])
        self._lengths += [matrix.lengths.astype(np.int32) for matrix in matrices]

    def finish(self) -> Sparse:
        return Sparse(offsets(np.concatenate(self._lengths)), self._indices, self._values)


def vstack(matrices: Sequence[Sparse]) -> Sparse:
    """Return one matrix with the rows of all these matrices, in order."""
    if len(matrices) == 1:
        return matrices[0]
    return Sparse(
        offsets(np.concatenate([matrix.lengths for matrix in matrices])),
        np.concatenate([matrix.indices for matrix in matrices]),
        np.concatenate([matrix.values for matrix in matrices]),
    )
