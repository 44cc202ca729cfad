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
from zhtk.io.fields import choose_fields, hints_at, role_of
from zhtk.io.records import SAMPLE_ROWS
from zhtk.notes import note

Cells = list[Any]

_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_BLANKS = {"text": ("NaN", "nan"), "label": ("NaN",)}  # as pandas prints an empty cell
_CODE = re.compile(r"[a-zA-Z_-]{0,8}\d[\d./_-]*")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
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
    if header_at is not None and rows[first_data:] and any(map(_same_name, rows[header_at], rows[first_data])):
        first_data += 1  # the lower half of a header with merged cells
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


def _same_name(above: str, below: str) -> bool:
    return bool(above) and above == below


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
    for name, blanks in _BLANKS.items():
        for record in records if name in names else ():
            if record[name] in blanks:
                record[name] = ""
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
    """The row that holds usual column names. One that names both text and label outranks any title."""
    found = None
    for at, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        roles = {column: role for column, cell in enumerate(row) if (role := role_of(cell, options))}
        if not roles or any(map(_NUMBER.fullmatch, row[:2])):
            continue
        below = [other for other in rows[at + 1 :] if other != row]
        # A class may be called 问题 too, but then it recurs. The next row may be the rest of a merged header.
        roles = {column: role for column, role in roles.items() if row[column] not in _column(below[1:], column)}
        is_given = any(row[column] in (options.text_field, options.label_field) for column in roles)
        if len(set(roles.values())) > 1 or (is_given and _count(row) > 1):
            return at
        is_below_titles = all(_count(title) <= max(_count(row) - 1, 1) for title in rows[:at])
        if roles and is_below_titles and (_count(row) > 1 or at <= 3) and _fits_columns(row, roles, below):
            found = at if found is None or _count(row) > _count(rows[found]) else found
    return found


def _column(rows: list[list[str]], at: int) -> list[str]:
    return [row[at] for row in rows if row[at : at + 1] not in ([], [""])]


def _fits_columns(row: list[str], roles: dict[int, str], below: list[list[str]]) -> bool:
    """`系统打不开,问题` is a row of the class 问题, since the column that it would name holds labels."""
    if len(row) != 2 or len(roles) != 1 or not below:
        return True
    ((column, role),) = roles.items()
    guessed = _guess_columns(["0", "1"], below)
    return role != "text" or guessed.get("label") != str(column) or hints_at("label", row[1 - column])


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
    if any(map(_NUMBER.fullmatch, first)) or max(map(len, first)) > 30:
        return False
    evidence = any(hints_at("label", cell) for cell in first)
    for column, cell in enumerate(first):
        values = Counter(_column(below, column))
        if cell in values:
            return False
        singles = sum(count == 1 for count in values.values())
        is_closed_set = values.total() >= 10 and singles <= 0.02 * values.total()
        are_codes = all(map(_CODE.fullmatch, values)) and not _CODE.fullmatch(cell)
        evidence |= bool(cell and values) and (is_closed_set or are_codes)
    return evidence


def _column_names(header: Cells, data: list[list[str]]) -> list[str]:
    """A row that is longer than the header, or than most rows, is a broken one."""
    widths = Counter(map(_used_width, data))
    if header:
        width = max(_used_width(header), min(len(header), max(widths, default=0)))
    else:
        width = max((width for width, count in widths.items() if 5 * count > len(data)), default=max(widths, default=1))
    names: list[str] = []
    for column in range(width):
        name = str(header[column]) if _filled(header[column : column + 1]) else f"column{column + 1}"
        while name in names:
            name += f"_{column + 1}"
        names.append(name)
    return names


def _guess_columns(names: list[str], data: list[list[str]]) -> dict[str, str]:
    """Tell text from label by content: a label is short and repeats."""
    columns = {name: values for at, name in enumerate(names) if (values := _column(data, at))}
    if len(columns) == 1:
        return {"text": next(iter(columns))}
    if len(columns) != 2:
        return {}

    def wordiness(name: str) -> tuple[bool, float, float]:
        values = columns[name]
        # A Han character is about a word, and so is a run of letters.
        words = sum(len(_WORD.findall(value[:200])) for value in values)
        return not all(map(_CODE.fullmatch, values)), len(set(values)) / len(values), words / len(values)

    label, text = sorted(columns, key=wordiness)
    is_id = label.lower().endswith(("id", "号")) or all(
        _CODE.fullmatch(value) and len(value) > 7 for value in columns[label]
    )
    if is_label_like(columns[label]) or (len(data) < 20 and not is_id):
        return {"text": text, "label": label}
    return {} if wordiness(label)[0] else {"text": text}


def is_label_like(values: list[str]) -> bool:
    return len(set(values)) <= 0.75 * len(values) and max(map(len, values)) <= 64
