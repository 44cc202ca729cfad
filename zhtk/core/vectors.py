"""Stores the `vector` fields of some rows as one matrix, and converts between the fields and the matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.errors import DataError
from zhtk.core.sparse import Sparse, vstack

MAX_SIZE = 1 << 26  # the max number of dimensions that a vector in the input may have
_DECIMALS = 7  # the numbers in a `vector` field are rounded to this many decimals
_VALID_FORMS = 'a list of finite numbers, or {"size", "indices", "values"}, and all of one size'


@dataclass(frozen=True, eq=False)
class Vectors:
    """A matrix with one vector for each row. It may be dense or sparse."""

    data: Sparse | Array
    size: int  # the number of dimensions

    def __len__(self) -> int:
        return len(self.data.indptr) - 1 if isinstance(self.data, Sparse) else len(self.data)

    def take(self, rows: Sequence[int] | Array) -> "Vectors":
        """Return the vectors of the rows at these indices."""
        indices = np.asarray(rows, np.int64)
        return Vectors(self.data.take_rows(indices) if isinstance(self.data, Sparse) else self.data[indices], self.size)

    @property
    def sparse(self) -> Sparse:
        """Return the vectors as a sparse matrix."""
        return self.data if isinstance(self.data, Sparse) else Sparse.from_dense(self.data)

    @property
    def is_nonzero(self) -> Array:
        """Return whether each row's vector has a non-zero value. A text with no known feature has only zeros."""
        return np.asarray(self.data.lengths > 0 if isinstance(self.data, Sparse) else self.data.any(axis=1))

    @property
    def matrix(self) -> Any:
        """Return the vectors as a NumPy or SciPy matrix, which scikit-learn accepts."""
        return self.data.to_scipy(self.size) if isinstance(self.data, Sparse) else self.data

    def matmul(self, table: Array) -> Array:
        """Return the product of the vectors and a dense matrix that has `size` rows."""
        return self.data.matmul(table) if isinstance(self.data, Sparse) else self.data @ table

    def normalised(self) -> "Vectors":
        """Return the vectors scaled to length 1."""
        if isinstance(self.data, Sparse):
            return Vectors(self.data.normalised(2), self.size)
        return Vectors(self.data / np.maximum(np.linalg.norm(self.data, axis=1, keepdims=True), 1e-30), self.size)

    def binary(self) -> "Vectors":
        """Return sparse vectors with 1 for each positive value, and 0 for the rest."""
        rows = self.sparse
        return Vectors(rows.select_entries(rows.values > 0).binary(), self.size)

    def to_state(self, name: str) -> dict[str, Array]:
        """Return the arrays for a model's state, under names that start with `name`."""
        return self.data.to_state(name) if isinstance(self.data, Sparse) else {name: self.data}

    @classmethod
    def from_state(cls, state: dict[str, Array], name: str, size: int) -> "Vectors":
        """Return the vectors that `to_state` stored under this name."""
        return cls(state[name] if name in state else Sparse.from_state(state, name), size)

    def to_fields(self) -> list[Any]:
        """Return each row's `vector` field: a list of numbers if it is dense, or an object if it is sparse."""
        if not isinstance(self.data, Sparse):
            return list(self.data.astype(np.float64).round(_DECIMALS).tolist())
        columns = self.data.indices.tolist()
        values = self.data.values.astype(np.float64).round(_DECIMALS).tolist()
        spans = pairwise(self.data.indptr.tolist())
        return [{"size": self.size, "indices": columns[start:end], "values": values[start:end]} for start, end in spans]

    @classmethod
    def from_fields(cls, fields: list[Any], where: str) -> "Vectors":
        """Return the vectors in some records' `vector` fields. `where` names the input in an error."""
        try:
            vectors = cls._parse(fields)
        except (TypeError, ValueError, KeyError, OverflowError):
            vectors = None
        if vectors is None or not 0 < vectors.size <= MAX_SIZE:
            raise DataError(f"{where}: each row's 'vector' must be {_VALID_FORMS}")
        return vectors

    @classmethod
    def _parse(cls, fields: list[Any]) -> "Vectors | None":
        """Return the vectors in the fields, or None if a number is not finite or an index is out of range."""
        if isinstance(fields[0], list):
            dense = np.array(fields, np.float32)
            return cls(dense, dense.shape[1]) if dense.ndim == 2 and np.isfinite(dense).all() else None
        (size,) = {int(field["size"]) for field in fields}  # raises ValueError if the sizes differ
        pairs = [sorted(zip(field["indices"], field["values"], strict=True)) for field in fields]
        entries = np.array(list(chain.from_iterable(pairs)), np.float64).reshape(-1, 2)
        columns = entries[:, 0]
        values = entries[:, 1].astype(np.float32)
        if not (np.isfinite(values).all() and ((columns >= 0) & (columns < size)).all()):
            return None
        return cls(Sparse(offsets(np.array(list(map(len, pairs)))), columns.astype(np.int32), values), size)

    @classmethod
    def concatenate(cls, batches: Sequence["Vectors"]) -> "Vectors":
        """Return the rows of all the batches, in order. The result is dense only if every batch is."""
        if len({batch.size for batch in batches}) > 1:
            raise DataError(f"each row's 'vector' must be {_VALID_FORMS}")
        dense = [batch.data for batch in batches if not isinstance(batch.data, Sparse)]
        is_dense = len(dense) == len(batches)
        return cls(np.concatenate(dense) if is_dense else vstack([batch.sparse for batch in batches]), batches[0].size)
