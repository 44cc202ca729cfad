"""Rows of cells as records: finding the header, and the text and label columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import orjson

from zhtk.io.batch import Batch, Chunk, Problem, ReadOptions
from zhtk.io.fields import choose_fields, hints_at, is_usual_name
from zhtk.io.records import SAMPLE_ROWS
from zhtk.notes import note

Cells = list[Any]

_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_JSON_COLUMNS = {"tokens", "vector", "heads", "top"}


@dataclass
class Grid:
    """Consecutive rows of a table, with the line that each starts on."""

    rows: list[Cells]
    lines: Sequence[int]
    problems: list[Problem] = field(default_factory=list)


def table_chunks(grids: Iterable[Grid], source: str, options: ReadOptions) -> Iterator[Chunk]:
    grids = iter(grids)
    for grid in grids:
        head = [(line, row) for line, row in zip(grid.lines, grid.rows[:SAMPLE_ROWS], strict=False) if _filled(row)]
        if head:
            break
        yield partial(Batch, source, [], [], problems=grid.problems)
    else:
        return
    rows = [[str(cell).strip() for cell in row] for _, row in head]
    header_at, first_data = _find_header(rows, [line for line, _ in head], options)
    if titles := (first_data if header_at is None else header_at):
        note(f"{source}: passed over what stands above line {head[titles][0]}, as a title")
    data = rows[first_data:]
    header = [] if header_at is None else head[header_at][1]
    names = _column_names(header, data)
    guessed = _guess_columns(names, data) if len(names) <= 2 or not header else {}
    if not header and guessed and not (options.text_field or options.label_field):
        names = [{name: role for role, name in guessed.items()}.get(name, name) for name in names]
    renamed = choose_fields(names, options, source, fixed=True, guessed=guessed)
    for name in renamed.keys() & {"text", "label"}:
        note(f"the field '{name}' is kept as '{renamed[name]}'")
    start = head[first_data - 1][0] + 1 if first_data else 0
    for part in chain([grid], grids):
        yield partial(_records, part, source, start, header, [renamed.get(n, n) for n in names], renamed)


def _records(grid: Grid, source: str, start: int, header: Cells, names: list[str], renamed: dict[str, str]) -> Batch:
    rows, lines, problems = grid.rows, grid.lines, list(grid.problems)
    width = len(names)
    is_regular = set(map(len, rows)) == {width} and header not in rows and all(map(_filled, rows))
    if not is_regular or lines[0] < start:
        rows, lines = [], []
        for line, row in zip(grid.lines, grid.rows, strict=True):
            # `cat a.csv b.csv` repeats the header.
            if line < start or not _filled(row) or row == header:
                continue
            if _filled(row[width:]):
                cause = f"{_used_width(row)} cells, but the table has {width} columns. Put quotes around the text"
                problems.append(Problem(line, cause))
                continue
            rows.append(row + [""] * (width - len(row)))
            lines.append(line)
    records = [dict(zip(names, row)) for row in rows]  # noqa: B905 (the keyword doubles the cost)
    for record in records if "text" in names else ():
        if record["text"] in ("NaN", "nan"):
            record["text"] = ""
    for name in _JSON_COLUMNS.intersection(names) if "_steps" in names else ():
        for record in records:
            record[name] = _from_json(record[name])
    return Batch(source, records, lines, renamed, problems)


def _from_json(cell: Any) -> Any:
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError:
        return cell


def _filled(row: Cells) -> bool:
    for cell in row:  # noqa: SIM110 (a generator costs three times as much, on every row)
        if cell.__class__ is not str or cell.strip():
            return True
    return False


def _used_width(row: Cells) -> int:
    return next((width for width in range(len(row), 0, -1) if _filled(row[width - 1 : width])), 0)


def _count(row: list[str]) -> int:
    return sum(map(bool, row))


def named_header(rows: list[list[str]], options: ReadOptions) -> int | None:
    """The row that holds a usual column name, below nothing but titles."""
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        below = [other for other in rows[at + 1 :] if other != row]
        if any(_count(title) > max(_count(row) - 1, 1) for title in rows[:at]):
            continue
        if _count(row) == 1 and (at > 1 or any(named_header([other], options) == 0 for other in below[:1])):
            continue
        for column, cell in enumerate(row):
            # A class may be called 问题 too, but then it recurs, and is the only name in its row.
            recurs = any(other[column : column + 1] == [cell] for other in below)
            if is_usual_name(cell, options) and not recurs and not any(map(_NUMBER.fullmatch, row[:2])):
                return at
    return None


def _find_header(rows: list[list[str]], lines: list[int], options: ReadOptions) -> tuple[int | None, int]:
    """The header's position, if there is one, and that of the first row of data."""
    if options.header is False:
        return None, 0
    at = named_header(rows, options)
    if at is not None:
        return at, at + 1
    usual = Counter(map(_count, rows)).most_common(1)[0][0]
    at = next(at for at, row in enumerate(rows) if _count(row) >= min(usual, 2))
    if at < _MOST_TITLE_ROWS and (options.header or _differs_from_data(rows[at], rows[at + 1 :])):
        return at, at + 1
    # With no header, a row that has every cell is data with a blank label, unless an empty row sets it apart.
    is_title = 0 < at <= 2 and (lines[at] > lines[at - 1] + 1 or all(len(row) < len(rows[at]) for row in rows[:at]))
    return None, at if is_title else 0


def _differs_from_data(first: list[str], below: list[list[str]]) -> bool:
    """Whether a row of unusual names is a header all the same."""
    if any(map(_NUMBER.fullmatch, first)) or max(map(len, first)) > 30 or not below:
        return False
    evidence = sum(hints_at("text", cell) or hints_at("label", cell) for cell in first) >= min(2, len(first) + 1)
    for column, cell in enumerate(first):
        values = Counter(row[column] for row in below if row[column : column + 1] not in ([], [""]))
        if cell in values:
            return False
        singles = sum(count == 1 for count in values.values())
        is_closed_set = values.total() >= 10 and singles <= 0.02 * values.total()
        evidence |= bool(cell and values) and (is_closed_set or all(map(_NUMBER.fullmatch, values)))
    return evidence


def _column_names(header: Cells, data: list[list[str]]) -> list[str]:
    widths = Counter(map(_used_width, data))
    # A few long rows are broken ones. Many mean a column without a name.
    common = [
        width for width, count in widths.items() if 2 * count > len(data) or (not header and 5 * count > len(data))
    ]
    names: list[str] = []
    for column in range(max([_used_width(header), *common, 0 if header else min(widths, default=1)])):
        name = str(header[column]) if _filled(header[column : column + 1]) else f"column{column + 1}"
        while name in names:
            name += f"_{column + 1}"
        names.append(name)
    return names


def _guess_columns(names: list[str], data: list[list[str]]) -> dict[str, str]:
    """Tell text from label by content: a label is short and repeats."""
    columns = {name: [row[at] for row in data if row[at : at + 1] not in ([], [""])] for at, name in enumerate(names)}
    columns = {name: values for name, values in columns.items() if values}
    if len(columns) == 1:
        return {"text": next(iter(columns))}
    if len(columns) != 2:
        return {}

    def wordiness(name: str) -> tuple[bool, float, float]:
        values = columns[name]
        is_code = all(re.fullmatch(r"[a-zA-Z_-]{0,8}[\d.]+", value) for value in values)
        return not is_code, len(set(values)) / len(values), sum(map(len, values)) / len(values)

    label, text = sorted(columns, key=wordiness)
    if is_label_like(columns[label]) or (len(data) < 20 and not names[0].lower().endswith("id")):
        return {"text": text, "label": label}
    return {} if wordiness(label)[0] else {"text": text}


def is_label_like(values: list[str]) -> bool:
    return len(set(values)) <= 0.75 * len(values) and max(map(len, values)) <= 64
