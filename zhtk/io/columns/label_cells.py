"""Labels as other programs print them into one cell."""

import re
from contextlib import suppress
from typing import Any

from zhtk.core.hierarchy import LEVEL_MARK, ancestors

_BLANK = "NaN"  # as pandas prints an empty cell
_PRINTED = re.compile(r"""\[\s*(?:['"]|\d+[\d\s,.]*\]$)|\{['"](?:choices|taxonomy)|\[\{['"]taxonomy""")
_BETWEEN_ITEMS = re.compile(r"""(?<=['"])\s+(?=['"])|(?<=[\d.])\s+(?=\d)""")  # NumPy prints no commas
_LONGEST = 10_000


def label_in_cell(cell: Any) -> Any:
    """A list, where the cell holds Python's, NumPy's or Label Studio's print of one, or PaddleNLP's list of paths."""
    if not isinstance(cell, str):
        return cell
    if _PRINTED.match(cell) and len(cell) <= _LONGEST:
        from ast import literal_eval

        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return chosen_labels(literal_eval(_BETWEEN_ITEMS.sub(", ", cell)))
    if LEVEL_MARK in cell and not ancestors(paths := cell.split(",")).isdisjoint(paths):
        return [path for path in paths if path not in ancestors(paths)]
    return "" if cell == _BLANK else cell


def chosen_labels(value: Any) -> Any:
    """Those in Label Studio's `choices` or `taxonomy`. Any other value stays as it is."""
    match value:
        case {"choices": list(labels)}:
            return labels
        case {"taxonomy": list(paths)} | [{"taxonomy": list(paths)}] if all(isinstance(path, list) for path in paths):
            return [LEVEL_MARK.join(map(str, path)) for path in paths]
    return value
