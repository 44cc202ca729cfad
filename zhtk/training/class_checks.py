"""Checks that the column which was read as the label really holds classes."""

import re
from collections import Counter

from zhtk.core.errors import DataError, excerpt, join_names, plural
from zhtk.core.hierarchy import LEVEL_SEPARATOR, lacks_upper_level
from zhtk.runtime.notes import note

_ID_OR_TEXT = re.compile(r"\d|.{20}")  # a label with a digit, or of 20 characters or more
_LIST_SEPARATORS = ",;|#，；、"
_WEAK_SEPARATORS = "/+& "  # these are also common within one class's name, so they need more evidence


def id_column_error(class_count: int, row_count: int, advice: str) -> DataError:
    """Return the error for a label column in which almost every row has another value."""
    return DataError(
        f"there are {class_count:,} different labels in {row_count:,} rows, so the label looks like an id or free "
        f"text, not a class. {advice} To use another column, give --label-field"
    )


def check_classes(sizes: Counter[str], label_field_was_given: bool) -> None:
    """Raise an error if there are too few or too many classes, and name those that have only one row."""
    row_count = sizes.total()
    if len(sizes) < 2:
        raise DataError(f"every row has the label '{join_names(sizes)}'. Training needs at least two classes")
    labels_seldom_repeat = len(sizes) >= max(20, 0.9 * row_count) or len(sizes) >= max(1000, 0.6 * row_count)
    if labels_seldom_repeat and not label_field_was_given:
        id_like_count = sum(bool(_ID_OR_TEXT.search(name)) for name in sizes)
        if id_like_count > len(sizes) / 2:
            raise id_column_error(len(sizes), row_count, "If it is the class, name its column with --label-field.")
    if orphans := [name.strip("#") for name in sizes if lacks_upper_level(name)]:
        raise DataError(
            "some rows lack the level above these classes, and no other row shows it: "
            f"{join_names(map(repr, orphans))}. Fill in the upper level"
        )
    single = [name for name, size in sizes.items() if size == 1]
    if len(single) == 1:
        note(f"class {single[0]!r} has only one row, so it is trained on but cannot be tested")
    elif single:
        names = join_names(map(repr, single))
        note(f"{plural(len(single), 'class')} have only one row, so they are trained on but cannot be tested: {names}")


def check_not_joined(names: list[str]) -> None:
    """Raise an error if some labels look like several labels in one cell, such as `a,b` beside `a` and `b`."""
    for separator in _LIST_SEPARATORS + _WEAK_SEPARATORS:
        if suspects := _labels_that_look_joined(names, separator):
            raise DataError(
                f"the label '{excerpt(suspects[0])}' may stand for several labels. If so, give --label-sep "
                f"'{separator}'. If it is one class, give --label-sep ''"
            )


def _labels_that_look_joined(names: list[str], separator: str) -> list[str]:
    pieces_of = {name: _split_label(name, separator) for name in names}
    with_separator = [name for name in names if len(pieces_of[name]) > 1]
    made_of_labels = [name for name in with_separator if all(piece in pieces_of for piece in pieces_of[name])]
    if separator in _WEAK_SEPARATORS:
        return made_of_labels if len(made_of_labels) > len(with_separator) / 2 else []
    if made_of_labels:
        return made_of_labels
    # No piece is a label by itself, but `a,b`, `a,c` and `b,c` share all of theirs.
    label_counts = Counter(piece for pieces in pieces_of.values() for piece in pieces)
    with_shared_pieces = [name for name in with_separator if all(label_counts[piece] > 1 for piece in pieces_of[name])]
    return with_shared_pieces if len(with_shared_pieces) > len(with_separator) / 2 else []


def _split_label(name: str, separator: str) -> set[str]:
    """Return the pieces between separators. The `##` between levels is kept, even if the separator is `#`."""
    pieces = name.replace(LEVEL_SEPARATOR, "\0").split(separator)
    return {piece.strip().replace("\0", LEVEL_SEPARATOR) for piece in pieces} - {""}
