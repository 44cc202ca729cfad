"""Caches the result of a function for each word. Words repeat, so this saves most of a step's work."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(dict[str, Value], Generic[Value]):
    """Computes `memo[key]` as `compute(key)` on first use, and keeps the result. Its size is limited."""

    _MAX_ENTRIES = 100_000  # the cache is emptied when it has this many entries
    _MAX_KEY_LENGTH = 64  # longer keys seldom repeat, and are not cached

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        value = self._compute(key)
        if len(key) <= self._MAX_KEY_LENGTH:
            if len(self) >= self._MAX_ENTRIES:
                self.clear()
            self[key] = value
        return value
