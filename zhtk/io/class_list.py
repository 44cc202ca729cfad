"""A list of classes: a line for each, with its label and perhaps a name, a description or keywords."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from zhtk.core.errors import DataError, excerpt
from zhtk.core.han import WIDE
from zhtk.core.labels import class_name, folded
from zhtk.io.batch import RAW_ROWS, ReadOptions, place
from zhtk.io.columns.names import role_of
from zhtk.io.files.decoding import read_text
from zhtk.io.files.source import extension
from zhtk.io.formats.delimited import split_cells
from zhtk.io.reader import read

ClassList = dict[Any, list[str]]  # each label as it is written, and the phrases that describe it

_MOST_TITLE_LINES = 5
_ADVICE = "Write a line for each class: its label, a tab, and a name or keywords"
_HAN = f"[{WIDE}]"
# Where there are no tabs. A space beside no Han character may be within a label, such as `real estate`.
_BETWEEN_CELLS = re.compile(rf"\s*[,，;；:：=|]\s*|(?<={_HAN})\s+|\s+(?={_HAN})")
_BETWEEN_PHRASES = re.compile(rf"[\t\n,，、;；|。]|(?<={_HAN})\s+(?={_HAN})")


def read_class_list(path: str) -> ClassList:
    rows = _sheet_rows(path) if extension(path) in (".xlsx", ".xls") else _text_rows(path)
    rows = [row for row in rows if any(row)]
    for at, row in enumerate(rows[:_MOST_TITLE_LINES]):
        if columns := _label_columns(row, is_first=at == 0):
            rows = [[below[columns[0]], *below[: columns[0]], *below[columns[0] + 1 :]] for below in _wide(rows, at)]
            break
    else:
        _refuse_title(rows, path)
    if nameless := [row for row in rows if not row[0]]:
        raise DataError(f"{path}: the line of '{excerpt(' '.join(nameless[0]).strip())}' has no label")
    return class_list(((row[0], row[1:]) for row in rows), path)


def class_list(pairs: Mapping[Any, Any] | Iterable[Any], source: str = "classes") -> ClassList:
    """From labels, or from each label's phrase or phrases. A label may come more than once."""
    found: ClassList = {}
    first_spelling: dict[str, Any] = {}
    for pair in pairs.items() if isinstance(pairs, Mapping) else pairs:
        label, phrases = pair if isinstance(pair, tuple) else (pair, None)
        if not (name := class_name(label)):
            raise DataError(f"{source}: a label is blank")
        text = phrases if isinstance(phrases, str) else "\t".join(map(str, phrases or ()))
        own = found.setdefault(first_spelling.setdefault(folded(name), label), [])
        own += [phrase for phrase in dict.fromkeys(map(str.strip, _BETWEEN_PHRASES.split(text))) if phrase]
    if not found:
        raise DataError(f"{source} lists no class. {_ADVICE}")
    return found


def _label_columns(row: list[str], is_first: bool) -> list[int]:
    """If the row is a header. Further down, a lone cell such as 分类 is a class."""
    is_header = len(row) > 1 or is_first
    names = [at for at, cell in enumerate(row) if role_of(cell, ReadOptions()) == "label"]
    return names if is_header and (is_first or 0 in names) else []


def _refuse_title(rows: list[list[str]], path: str) -> None:
    """With no header, a lone cell above full lines may be a title or a class."""
    is_described = [any(row[1:]) for row in rows]
    if sum(is_described) > 1 and not is_described[0] and is_described == sorted(is_described):
        raise DataError(
            f"{path}: '{excerpt(rows[0][0])}' stands alone above the described classes. "
            "If it is a title, delete it. If it is a class, describe it too"
        )


def _wide(rows: list[list[str]], header: int) -> list[list[str]]:
    return [row + [""] * (len(rows[header]) - len(row)) for row in rows[header + 1 :]]


def _text_rows(path: str) -> list[list[str]]:
    text = read_text(path).removeprefix("\ufeff")
    # Comments become empty lines, so that an error can give the right line number.
    all_lines = ["" if line.startswith(("# ", "```")) else line for line in text.splitlines()]
    lines = [line for line in all_lines if line.strip()]
    if lines and lines[0].lstrip().startswith(("{", '["')):
        raise DataError(f"{path} looks like JSON. {_ADVICE}")
    separators = Counter(found[0] for line in lines if (found := re.search(r"[\t,;]", line.rstrip())))
    separator = max(separators, key=separators.__getitem__, default="")
    if separator == "\t" or (separator and '"' in text):  # a spreadsheet's, whose quoted cells may hold anything
        rows = _quoted_rows(all_lines, separator, path)
    else:
        rows = [_BETWEEN_CELLS.split(line.strip()) for line in lines]
    return [[cell.strip() for cell in row] for row in rows]


def _quoted_rows(lines: list[str], separator: str, path: str) -> list[list[str]]:
    rows = []
    for cells in split_cells(["\n".join(lines).encode()], separator):
        if cells.problems:
            raise DataError(f"{place(path, cells.problems[0].line)}: {cells.problems[0].cause}")
        rows += cells.rows
    return rows


def _sheet_rows(path: str) -> list[list[str]]:
    records = read(path, header=False, needs=RAW_ROWS)
    return [[class_name(cell) or "" for cell in record.values()] for record in records]
