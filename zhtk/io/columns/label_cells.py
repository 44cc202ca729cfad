"""Reads the lists of labels that other programs print into a single cell."""

import re
from contextlib import suppress
from typing import Any

from zhtk.core.hierarchy import LEVEL_SEPARATOR, ancestors

_PANDAS_BLANK = "NaN"  # how pandas prints an empty cell
_PRINTED_LIST = re.compile(r"""\[\s*(?:['"]|\d+[\d\s,.]*\]$)|\{['"](?:choices|taxonomy)|\[\{['"]taxonomy""")
_BETWEEN_ITEMS = re.compile(r"""(?<=['"])\s+(?=['"])|(?<=[\d.])\s+(?=\d)""")  # NumPy prints no commas
_MAX_PARSED_LENGTH = 10_000  # a longer cell is not parsed as a list


def label_in_cell(cell: Any) -> Any:
    """Return a list if the cell contains a printed list of labels, and otherwise the cell's own value.

    Python prints `['甲', '乙']`, NumPy `['甲' '乙']`, and Label Studio `{"choices": ["甲", "乙"]}`.
    PaddleNLP writes each level of a path, as in `体育,体育##篮球`, and only the longest paths are kept.
    """
    if not isinstance(cell, str):
        return cell
    if _PRINTED_LIST.match(cell) and len(cell) <= _MAX_PARSED_LENGTH:
        from ast import literal_eval

        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return unwrap_label_studio(literal_eval(_BETWEEN_ITEMS.sub(", ", cell)))
    if LEVEL_SEPARATOR in cell and not ancestors(paths := cell.split(",")).isdisjoint(paths):
        return [path for path in paths if path not in ancestors(paths)]
    return "" if cell == _PANDAS_BLANK else cell


def unwrap_label_studio(value: Any) -> Any:
    """Return the labels in Label Studio's `choices` or `taxonomy` object. Any other value is returned as it is."""
    match value:
        case {"choices": list(labels)}:
            return labels
        case {"taxonomy": list(paths)} | [{"taxonomy": list(paths)}] if all(isinstance(path, list) for path in paths):
            return [LEVEL_SEPARATOR.join(map(str, path)) for path in paths]
    return value
