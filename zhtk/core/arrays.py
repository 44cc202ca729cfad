"""Small NumPy idioms that several layers share."""

from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

Array = NDArray[Any]


def run_starts(values: Array) -> Array:
    """Where each run of equal neighbours begins."""
    is_start = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=is_start[1:])
    return np.flatnonzero(is_start)


def run_lengths(starts: Array, total: int) -> Array:
    lengths = np.empty_like(starts)
    np.subtract(starts[1:], starts[:-1], out=lengths[:-1])
    lengths[-1:] = total - starts[-1:]
    return lengths


def offsets(lengths: Array) -> Array:
    """Where each of several consecutive segments begins, and where the last one ends."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=bounds[1:])
    return bounds


def segment_sums(values: Array, bounds: Array, dtype: Any = None) -> Array:
    """The sum of each segment. Unlike `np.add.reduceat`, an empty one gives zero."""
    filled = bounds[1:] > bounds[:-1]
    sums = np.zeros((len(filled), *values.shape[1:]), dtype or values.dtype)
    sums[filled] = np.add.reduceat(values, bounds[:-1][filled], dtype=dtype)
    return sums


def softmax(scores: Array) -> Array:
    shifted: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    shifted /= shifted.sum(axis=1, keepdims=True)
    return shifted


def sigmoid(scores: Array) -> Array:
    return np.asarray(0.5 + 0.5 * np.tanh(scores / 2))


def unit_rows(vectors: Array) -> Array:
    """Along the last axis. Zeros stay zeros."""
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None])


def aligned_zeros(rows: int, columns: int) -> Array:
    """A float32 table that starts on a cache line, so that a row of 16 takes one fetch and not two."""
    buffer = np.zeros(rows * columns + 16, np.float32)
    start = -buffer.ctypes.data % 64 // 4
    return buffer[start : start + rows * columns].reshape(rows, columns)


def sort_and_count(values: Array) -> tuple[Array, Array]:
    """The distinct values in order, and how often each occurs. It sorts `values` in place, which `np.unique` cannot."""
    values.sort()
    starts = run_starts(values)
    return values.take(starts), run_lengths(starts, len(values))


def distinct_of(values: Array) -> Array:
    """In order. For many numbers, `np.unique` hashes them, which is several times as slow."""
    ordered = np.sort(values)
    return ordered.take(run_starts(ordered))


def is_among(values: Array, ordered: Array) -> Array:
    if not len(ordered):
        return np.zeros(len(values), bool)
    return np.asarray(ordered.take(np.searchsorted(ordered, values), mode="clip") == values)


def ragged_positions(starts: Array, lengths: Array) -> Array:
    """The positions in several segments, one after another."""
    return np.asarray(np.arange(lengths.sum()) + np.repeat(starts - offsets(lengths)[:-1], lengths))


def pack_json(value: Any) -> Array:
    """Words and rules, in the one form that a model's state takes."""
    return np.frombuffer(orjson.dumps(value), np.uint8)


def unpack_json(packed: Array) -> Any:
    return orjson.loads(packed.tobytes())


def nest(prefix: str, state: dict[str, Array]) -> dict[str, Array]:
    return {f"{prefix}.{name}": array for name, array in state.items()}


def unnest(prefix: str, state: dict[str, Array]) -> dict[str, Array]:
    return {name.removeprefix(f"{prefix}."): array for name, array in state.items() if name.startswith(f"{prefix}.")}
