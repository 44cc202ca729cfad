"""Each row's `vector`, as one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.errors import DataError
from zhtk.core.sparse import Sparse, stack

MAX_SIZE = 1 << 26
_DECIMALS = 7
_SHAPE = 'a list of finite numbers, or {"size", "indices", "values"}, and all of one size'


@dataclass(frozen=True, eq=False)
class Vectors:
    data: Sparse | Array
    size: int

    def __len__(self) -> int:
        return len(self.data.indptr) - 1 if isinstance(self.data, Sparse) else len(self.data)

    def take(self, rows: Sequence[int] | Array) -> "Vectors":
        at = np.asarray(rows, np.int64)
        return Vectors(self.data.take_rows(at) if isinstance(self.data, Sparse) else self.data[at], self.size)

    @property
    def sparse(self) -> Sparse:
        return self.data if isinstance(self.data, Sparse) else Sparse.from_dense(self.data)

    @property
    def known(self) -> Array:
        return np.asarray(self.data.lengths > 0 if isinstance(self.data, Sparse) else self.data.any(axis=1))

    @property
    def matrix(self) -> Any:
        """As SciPy and scikit-learn take it."""
        return self.data.to_scipy(self.size) if isinstance(self.data, Sparse) else self.data

    def times(self, table: Array) -> Array:
        return self.data.times(table) if isinstance(self.data, Sparse) else self.data @ table

    def normalised(self) -> "Vectors":
        if isinstance(self.data, Sparse):
            return Vectors(self.data.normalised(2), self.size)
        return Vectors(self.data / np.maximum(np.linalg.norm(self.data, axis=1, keepdims=True), 1e-30), self.size)

    def binary(self) -> "Vectors":
        rows = self.sparse
        return Vectors(rows.select(rows.values > 0).present(), self.size)

    def to_state(self, name: str) -> dict[str, Array]:
        return self.data.to_state(name) if isinstance(self.data, Sparse) else {name: self.data}

    @classmethod
    def from_state(cls, state: dict[str, Array], name: str, size: int) -> "Vectors":
        return cls(state[name] if name in state else Sparse.from_state(state, name), size)

    def to_fields(self) -> list[Any]:
        if not isinstance(self.data, Sparse):
            return list(self.data.astype(np.float64).round(_DECIMALS).tolist())
        columns, values = self.data.indices.tolist(), self.data.values.astype(np.float64).round(_DECIMALS).tolist()
        spans = pairwise(self.data.indptr.tolist())
        return [{"size": self.size, "indices": columns[start:end], "values": values[start:end]} for start, end in spans]

    @classmethod
    def from_fields(cls, fields: list[Any], where: str) -> "Vectors":
        try:
            vectors = cls._parse(fields)
        except (TypeError, ValueError, KeyError, OverflowError):
            vectors = None
        if vectors is None or not 0 < vectors.size <= MAX_SIZE:
            raise DataError(f"{where}: each row's 'vector' must be {_SHAPE}")
        return vectors

    @classmethod
    def _parse(cls, fields: list[Any]) -> "Vectors | None":
        if isinstance(fields[0], list):
            dense = np.array(fields, np.float32)
            return cls(dense, dense.shape[1]) if dense.ndim == 2 and np.isfinite(dense).all() else None
        (size,) = {int(field["size"]) for field in fields}
        pairs = [sorted(zip(field["indices"], field["values"], strict=True)) for field in fields]
        entries = np.array(list(chain.from_iterable(pairs)), np.float64).reshape(-1, 2)
        columns, values = entries[:, 0], entries[:, 1].astype(np.float32)
        if not (np.isfinite(values).all() and ((columns >= 0) & (columns < size)).all()):
            return None
        return cls(Sparse(offsets(np.array(list(map(len, pairs)))), columns.astype(np.int32), values), size)

    @classmethod
    def join(cls, parts: Sequence["Vectors"]) -> "Vectors":
        if len({part.size for part in parts}) > 1:
            raise DataError(f"each row's 'vector' must be {_SHAPE}")
        dense = [part.data for part in parts if not isinstance(part.data, Sparse)]
        is_dense = len(dense) == len(parts)
        return cls(np.concatenate(dense) if is_dense else stack([part.sparse for part in parts]), parts[0].size)
