"""Words repeat, so what a step makes of each is remembered."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(dict[str, Value], Generic[Value]):
    """Works once per distinct string, in bounded memory."""

    _MOST = 100_000
    _LONGEST = 64

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        value = self._compute(key)
        if len(key) <= self._LONGEST:
            if len(self) >= self._MOST:
                self.clear()
            self[key] = value
        return value
