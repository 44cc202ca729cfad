"""Signs that what was read as the labels are not classes."""

import re
from collections import Counter

from zhtk.core.errors import DataError, excerpt, listing, plural
from zhtk.core.hierarchy import LEVEL_MARK, lacks_upper_level
from zhtk.runtime.notes import note

_ID_OR_TEXT = re.compile(r"\d|.{20}")
_LIST_MARKS = ",;|#，；、"
_OTHER_MARKS = "/+& "  # these are common within a name too


def id_column(classes: int, rows: int, advice: str) -> DataError:
    return DataError(
        f"{classes:,} different labels in {rows:,} rows: the label looks like an id or free text, not a class.{advice} "
        "For another column, give --label-field"
    )


def check_classes(sizes: Counter[str], trusts_labels: bool) -> None:
    rows = sizes.total()
    if len(sizes) < 2:
        raise DataError(f"every row has the label '{listing(sizes)}'. Training needs at least two classes")
    seldom_repeat = len(sizes) >= max(20, 0.9 * rows) or len(sizes) >= max(1000, 0.6 * rows)
    if seldom_repeat and not trusts_labels and 2 * sum(bool(_ID_OR_TEXT.search(name)) for name in sizes) > len(sizes):
        raise id_column(len(sizes), rows, " If it is the class, name its column with --label-field to say so.")
    if orphans := [name.strip("#") for name in sizes if lacks_upper_level(name)]:
        raise DataError(f"some rows lack the level above these classes, and no other row shows it: {listing(orphans)}")
    if single := [name for name, size in sizes.items() if size == 1]:
        note(
            f"{plural(len(single), 'class')} with only one row, which no score can show to be learnt: {listing(single)}"
        )


def check_not_joined(names: list[str]) -> None:
    """Labels whose every part also occurs without the others may be lists."""
    for mark in _LIST_MARKS + _OTHER_MARKS:
        parts = {name: _parts(name, mark) for name in names}
        uses = Counter(part for found in parts.values() for part in found)
        joined = [name for name in names if len(parts[name]) > 1]
        lists = [name for name in joined if all(part in parts for part in parts[name])]
        if mark in _LIST_MARKS and 2 * len(
            shared := [n for n in joined if min(map(uses.__getitem__, parts[n])) > 1]
        ) > len(joined):
            lists = lists or shared
        if lists and (mark in _LIST_MARKS or 2 * len(lists) > len(joined)):
            raise DataError(
                f"the label '{excerpt(lists[0])}' may stand for several. If so, give --label-sep '{mark}'. "
                "If it is one class, give --label-sep ''"
            )


def _parts(name: str, mark: str) -> set[str]:
    pieces = name.replace(LEVEL_MARK, "\0").split(mark)
    return {piece.strip().replace("\0", LEVEL_MARK) for piece in pieces} - {""}
