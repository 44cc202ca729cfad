"""Checks of the arrays in a model file, which anyone may have edited. Compiled code trusts its indices."""

import numpy as np

from zhtk.core.arrays import Array, unnest, unpack_json
from zhtk.core.errors import DamagedModelError, UsageError
from zhtk.core.hashing import KEY_BITS, family_of
from zhtk.core.sparse import STORED_PARTS

MAX_WEIGHT_BYTES = 8 << 30  # a file that unpacks to more is not opened
_LARGEST = 1e15  # sums and products of a few such numbers still fit a float32


def require(holds: object, problem: str) -> None:
    if not holds:
        raise DamagedModelError(problem)


def check_model_size(size: int, what: str, advice: str) -> None:
    """Refuse weights of this many bytes if a model file that held them could not be opened again."""
    if size > MAX_WEIGHT_BYTES:
        raise UsageError(
            f"{what} would take {size / (1 << 30):,.1f} GiB, and a model file can hold "
            f"{MAX_WEIGHT_BYTES / (1 << 30):g} GiB at most. {advice}"
        )


class State:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def __contains__(self, name: str) -> bool:
        return any(key == name or key.startswith(f"{name}.") for key in self.arrays)

    def part(self, prefix: str) -> "State":
        return State(unnest(prefix, self.arrays))

    def array(self, name: str, kinds: str, *shape: int | None) -> Array:
        """`kinds` are NumPy's letters for types. None in the shape stands for any length."""
        require(name in self.arrays, f"it has no array '{name}'")
        array = self.arrays[name]
        require(array.dtype.kind in kinds, f"'{name}' holds the wrong type of number")
        fits = array.ndim == len(shape) and all(
            want in (None, got) for want, got in zip(shape, array.shape, strict=True)
        )
        require(fits, f"'{name}' has the shape {array.shape}, which does not fit the rest")
        return array

    def numbers(self, name: str, *shape: int | None, least: float = -_LARGEST) -> Array:
        array = self.array(name, "fi", *shape)
        # A comparison with NaN is false.
        holds = not array.size or (float(array.min()) >= least and float(array.max()) <= _LARGEST)
        require(holds, f"'{name}' holds numbers that are out of range, or not numbers")
        return array

    def all_numbers(self) -> None:
        for name, array in self.arrays.items():
            if array.dtype.kind == "f":
                self.numbers(name, *array.shape)

    def indices(self, name: str, end: int, *shape: int | None, least: int = 0) -> Array:
        array = self.array(name, "i", *shape)
        require(not array.size or least <= array.min() <= array.max() < end, f"'{name}' is out of range")
        return array

    def count(self, name: str, expected: int | None = None) -> int:
        found = int(self.indices(name, 1 << 31, 1, least=1)[0])
        require(expected in (None, found), f"it has weights for {found:,} {name}, not {expected}")
        return found

    def keys(self, families: int | None = None) -> int:
        """A vocabulary's size."""
        keys = self.indices("keys", 1 << KEY_BITS, None)
        require(len(keys) and keys.dtype == np.int64 and (keys[1:] > keys[:-1]).all(), "its keys are not in order")
        require(families is None or family_of(keys).max() < families, "its keys do not fit its parameters")
        return len(keys)

    def bounds(self, name: str, parts: int | None, total: int) -> Array:
        bounds = self.indices(name, total + 1, None if parts is None else parts + 1)
        is_whole = len(bounds) and bounds[0] == 0 and bounds[-1] == total and (np.diff(bounds) >= 0).all()
        require(is_whole, f"'{name}' is out of order")
        return bounds

    def matrix(self, name: str, rows: int | None, columns: int, may_be_dense: bool = False) -> int:
        """A sparse matrix's number of rows."""
        if may_be_dense and name in self.arrays:
            return len(self.numbers(name, rows, columns))
        bounds, indices, values = (f"{name}.{part}" for part in STORED_PARTS)
        entries = len(self.indices(indices, columns, None))
        self.numbers(values, entries)
        return len(self.bounds(bounds, rows, entries)) - 1

    def json(self, name: str) -> object:
        try:
            return unpack_json(self.array(name, "u", None))
        except ValueError:
            raise DamagedModelError(f"'{name}' cannot be read") from None

    def words(self, name: str) -> int:
        words = self.json(name)
        require(isinstance(words, list) and all(isinstance(word, str) for word in words), f"'{name}' is not words")
        assert isinstance(words, list)
        return len(words)
