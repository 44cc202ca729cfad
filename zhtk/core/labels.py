"""What classes a label stands for, and when two labels are one class."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
from unicodedata import category

from zhtk.core.han import WIDE
from zhtk.core.hierarchy import LEVEL_MARK, ancestors
from zhtk.core.unicode import normalize

# A row's classes, in their natural order. It is empty for "none of these"; an unlabelled row has None.
LabelSet = tuple[str, ...]

NO_LABELS_CELL = "[]"  # how a table tells "none of these" from a blank

_WHOLE_NUMBER = re.compile(r"(-?\d+)\.0")
_SPACE_BESIDE_HAN = re.compile(f" (?=[{WIDE}])|(?<=[{WIDE}]) ")


def class_name(label: Any) -> str | None:
    """The class that one label stands for, or None if it is blank. `7`, `7.0` and `"7"` share one."""
    if label is None:
        return None
    found = _set_of_one(str(label).lower() if isinstance(label, bool) else str(label))
    return found[0] if found else None


def label_set(label: Any) -> LabelSet | None:
    if not isinstance(label, list):
        return (name,) if (name := class_name(label)) else None
    given = set(filter(None, map(class_name, label)))
    names = in_order(given - ancestors(given))
    return names if names or not label else None


def label_sets(labels: list[Any]) -> list[LabelSet | None]:
    return list(map(_set_of_one if set(map(type, labels)) == {str} else label_set, labels))


@lru_cache(maxsize=1 << 15)
def _set_of_one(label: str) -> LabelSet | None:
    visible = _visible(label)
    number = _WHOLE_NUMBER.fullmatch(visible)
    return (number[1] if number else visible,) if visible else None


def in_order(names: Iterable[str]) -> LabelSet:
    return tuple(sorted(set(names), key=natural_order))


def natural_order(name: str) -> tuple[bool, int, str]:
    """Class 2 before class 10."""
    return (False, len(name), name) if name.isdecimal() else (True, 0, name)


def folded(name: str) -> str:
    """Equal for names that differ only in letter case, width or spacing."""
    return _SPACE_BESIDE_HAN.sub("", " ".join(normalize("NFKC", name).casefold().split()))


def folded_set(label: Any) -> set[str] | None:
    """For comparing one row's labels with another's."""
    names = label_set(label)
    return None if names is None else set(map(folded, names))


def listed(label: Any) -> list[Any]:
    return list(label) if isinstance(label, list | tuple) else [label]


def shown(label: Any, separator: str = ", ") -> str:
    return separator.join(map(str, listed(label)))


def number_sets(sets: Sequence[LabelSet | None]) -> tuple[list[int], list[LabelSet]]:
    """Each row's set as a number, or -1 if it is unlabelled, and the distinct sets."""
    distinct = sorted((found for found in set(sets) if found is not None), key=lambda s: list(map(natural_order, s)))
    number: dict[LabelSet | None, int] = {None: -1, **{found: at for at, found in enumerate(distinct)}}
    return list(map(number.__getitem__, sets)), distinct


def class_sizes(sets: Iterable[LabelSet | None]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for found, rows in Counter(sets).items():
        for name in found or ():
            sizes[name] += rows
    return sizes


def main_classes(sets: Sequence[LabelSet | None]) -> list[LabelSet | None]:
    """Of a multi-label row's classes the rarest, which is the one that a split must take care of."""
    sizes = class_sizes(sets)
    main = {found: found and (min(found, key=sizes.__getitem__),) for found in set(sets)}
    return list(map(main.__getitem__, sets))


def as_written(label: Any) -> Any:
    """A label as predictions repeat it: the same type and spelling, less what cannot be seen."""
    return label if isinstance(label, int | float) and abs(label) < 2**63 else _visible(str(label))


def _visible(label: str) -> str:
    visible = "".join(character for character in label if category(character) != "Cf").strip()
    levels = list(map(str.strip, visible.split(LEVEL_MARK)))
    return LEVEL_MARK.join(levels).removesuffix(LEVEL_MARK) if any(levels) else visible
