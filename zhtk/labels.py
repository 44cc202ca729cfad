"""When two labels are one class."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any
from unicodedata import category

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
# Joins the classes of a multi-label row. No class holds it, because invisible characters are dropped.
_AND = ",\u2063"


def label_key(label: Any) -> str | None:
    """The class that a label stands for, or None if it is blank. `7`, `7.0` and `"7"` share one.

    A list stands for its set of classes, which `members` gives back.
    """
    if label is None:
        return None
    if isinstance(label, list):
        return _AND.join(sorted(filter(None, set(map(label_key, label))), key=natural_order)) or None
    if isinstance(label, bool):
        return str(label).lower()
    return _key(str(label))


def members(key: str | None) -> list[str]:
    return key.split(_AND) if key else []


def listed(label: Any) -> list[Any]:
    return label if isinstance(label, list) else [label]


def shown(label: Any, separator: str = ", ") -> str:
    return separator.join(map(str, listed(label))).replace(_AND, separator)


def label_keys(labels: list[Any]) -> list[str | None]:
    return list(map(_key if set(map(type, labels)) == {str} else label_key, labels))


@lru_cache(maxsize=1 << 15)
def _key(label: str) -> str | None:
    visible = _visible(label)
    number = _WHOLE_NUMBER.fullmatch(visible)
    return number[1] if number else visible or None


def natural_order(name: str) -> tuple[bool, int, str]:
    """Class 2 before class 10."""
    return (False, len(name), name) if name.isdecimal() else (True, 0, name)


def number_classes(keys: Sequence[str | None]) -> tuple[list[int], list[str]]:
    """Each row's class as a number, or -1 if it has none, and the classes' names."""
    names = sorted(filter(None, set(keys)), key=natural_order)
    number: dict[str | None, int] = {None: -1, **{name: position for position, name in enumerate(names)}}
    return list(map(number.__getitem__, keys)), names


def class_sizes(keys: Sequence[str | None]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for key, rows in Counter(keys).items():
        for name in members(key):
            sizes[name] += rows
    return sizes


def main_classes(keys: Sequence[str | None]) -> list[str | None]:
    """Of a multi-label row's classes the rarest, which is the one that a split must take care of."""
    sizes = class_sizes(keys)
    main = {key: min(members(key), key=sizes.__getitem__, default=None) for key in set(keys)}
    return list(map(main.__getitem__, keys))


def as_written(label: Any) -> Any:
    """A label as predictions repeat it: the same type and spelling, less what cannot be seen."""
    return label if isinstance(label, int | float) and abs(label) < 2**63 else _visible(str(label))


def _visible(label: str) -> str:
    return "".join(character for character in label if category(character) != "Cf").strip()
