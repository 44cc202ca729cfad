"""Checks the arrays of a model file before they are used.

Anyone may have edited the file, and compiled code does not check its indices.
"""

import numpy as np

from zhtk.core.arrays import Array, select_prefix, unpack_json
from zhtk.core.errors import DamagedModelError, UsageError
from zhtk.core.hashing import KEY_BITS, family_of
from zhtk.core.sparse import STATE_ARRAY_NAMES

MAX_WEIGHT_BYTES = 8 << 30  # a file that unpacks to more is not opened
_MAX_VALUE = 1e15  # the largest number allowed. Sums and products of a few such numbers still fit a float32


def require(condition: object, problem: str) -> None:
    """Raise `DamagedModelError` with this message unless the condition is true."""
    if not condition:
        raise DamagedModelError(problem)


def check_model_size(size: int, subject: str, advice: str) -> None:
    """Refuse weights of this many bytes if a model file with those weights could not be opened again."""
    if size > MAX_WEIGHT_BYTES:
        raise UsageError(
            f"{subject} would take {size / (1 << 30):,.1f} GiB, and a model file can hold "
            f"{MAX_WEIGHT_BYTES / (1 << 30):g} GiB at most. {advice}"
        )


class State:
    """Wraps arrays from a model file, with methods that check one array each.

    Each check takes the array's name, and raises `DamagedModelError` if the array is missing or wrong. Where a check
    takes a shape, None means any length.
    """

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays

    def __contains__(self, name: str) -> bool:
        """Return whether there is an array with this name, or any array whose name starts with `name.`."""
        return any(key == name or key.startswith(f"{name}.") for key in self.arrays)

    def with_prefix(self, prefix: str) -> "State":
        """Return the arrays whose names start with `prefix.`, with that prefix removed."""
        return State(select_prefix(prefix, self.arrays))

    def array(self, name: str, dtype_kinds: str, *shape: int | None) -> Array:
        """Check an array's type and shape, and return it. `dtype_kinds` are NumPy's letters, such as "fi"."""
        require(name in self.arrays, f"it has no array '{name}'")
        array = self.arrays[name]
        require(array.dtype.kind in dtype_kinds, f"'{name}' contains the wrong type of number")
        has_shape = array.ndim == len(shape) and all(
            expected in (None, actual) for expected, actual in zip(shape, array.shape, strict=True)
        )
        require(has_shape, f"'{name}' has the shape {array.shape}, which does not fit the rest")
        return array

    def numbers(self, name: str, *shape: int | None, min_value: float = -_MAX_VALUE) -> Array:
        """Check that an array has this shape and contains finite numbers of a sensible size, and return it."""
        array = self.array(name, "fi", *shape)
        # A comparison with NaN is false.
        is_in_range = not array.size or (float(array.min()) >= min_value and float(array.max()) <= _MAX_VALUE)
        require(is_in_range, f"'{name}' contains numbers that are out of range, or not numbers")
        return array

    def all_numbers(self) -> None:
        """Check that every array of floats contains finite numbers of a sensible size."""
        for name, array in self.arrays.items():
            if array.dtype.kind == "f":
                self.numbers(name, *array.shape)

    def indices(self, name: str, end: int, *shape: int | None, min_value: int = 0) -> Array:
        """Check that an array has this shape and contains integers below `end`, and return it."""
        array = self.array(name, "i", *shape)
        require(not array.size or min_value <= array.min() <= array.max() < end, f"'{name}' is out of range")
        return array

    def count(self, name: str, expected: int | None = None) -> int:
        """Check that an array is one positive integer, equal to `expected` if that is given. Return the integer."""
        count = int(self.indices(name, 1 << 31, 1, min_value=1)[0])
        require(expected in (None, count), f"it has weights for {count:,} {name}, not {expected}")
        return count

    def keys(self, family_count: int | None = None) -> int:
        """Check the array "keys", which contains a vocabulary's sorted n-gram keys, and return its length."""
        keys = self.indices("keys", 1 << KEY_BITS, None)
        require(len(keys) and keys.dtype == np.int64 and (keys[1:] > keys[:-1]).all(), "its keys are not in order")
        require(family_count is None or family_of(keys).max() < family_count, "its keys do not fit its parameters")
        return len(keys)

    def bounds(self, name: str, segments: int | None, total: int) -> Array:
        """Check that an array contains offsets that divide `total` items into this many segments, and return it."""
        bounds = self.indices(name, total + 1, None if segments is None else segments + 1)
        is_valid = len(bounds) and bounds[0] == 0 and bounds[-1] == total and (np.diff(bounds) >= 0).all()
        require(is_valid, f"'{name}' is out of order")
        return bounds

    def matrix(self, name: str, rows: int | None, columns: int, may_be_dense: bool = False) -> int:
        """Check a sparse matrix, and return its number of rows."""
        if may_be_dense and name in self.arrays:
            return len(self.numbers(name, rows, columns))
        bounds, indices, values = (f"{name}.{part}" for part in STATE_ARRAY_NAMES)
        entries = len(self.indices(indices, columns, None))
        self.numbers(values, entries)
        return len(self.bounds(bounds, rows, entries)) - 1

    def json(self, name: str) -> object:
        """Return the JSON value that is stored in an array of bytes."""
        try:
            return unpack_json(self.array(name, "u", None))
        except ValueError:
            raise DamagedModelError(f"'{name}' cannot be read") from None

    def words(self, name: str) -> int:
        """Check that an array contains a JSON list of strings, and return the length of that list."""
        words = self.json(name)
        require(isinstance(words, list) and all(isinstance(word, str) for word in words), f"'{name}' is not words")
        assert isinstance(words, list)
        return len(words)
