"""Rows of cells as records: finding the header, and the text and label columns."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, compress
from typing import Any

import orjson

from zhtk.io.batch import COLUMNS_FIELD, Batch, Chunk, FieldChoice, Problem, ReadOptions
from zhtk.io.fields import choose_fields, hints_at, role_of
from zhtk.io.protection import protect
from zhtk.io.records import SAMPLE_ROWS
from zhtk.notes import note

Cells = list[Any]

_MOST_TITLE_ROWS = 20
_NUMBER = re.compile(r"\s*-?\d+(\.\d+)?\s*")
_BLANK_LABEL = "NaN"  # as pandas prints an empty cell
_IDENTIFIER = re.compile(r"[a-zA-Z_]\w{0,19}", re.ASCII)
_CODE = re.compile(r"[a-zA-Z_-]{0,8}\d[\d./_-]*")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\u3400-\u9fff]+")
_JSON_COLUMNS = {"tokens", "vector", "heads", "top"}


@dataclass
class Grid:
    """Consecutive rows of a table, with the line that each starts on."""

    rows: list[Cells]
    lines: Sequence[int]
    problems: list[Problem] = field(default_factory=list)
    is_sheet: bool = False  # a cell beyond the table is then a remark, and not a sign of a stray separator


@dataclass
class _Layout:
    """What the first rows show of a table."""

    first_line: int  # of the data
    header: Cells
    names: list[str]  # zhtk's, of each column
    choice: FieldChoice


def table_chunks(grids: Iterable[Grid], source: str, options: ReadOptions) -> Iterator[Chunk]:
    grids = iter(grids)
    for grid in grids:
        head = [(line, row) for line, row in zip(grid.lines, grid.rows[:SAMPLE_ROWS], strict=False) if _filled(row)]
        if head:
            break
        yield partial(Batch, source, [], [], problems=grid.problems)
    else:
        return
    layout = _find_layout(head, grid.is_sheet, source, options)
    for part in chain([grid], grids):
        yield partial(_records, part, source, layout)


def _find_layout(head: list[tuple[int, Cells]], is_sheet: bool, source: str, options: ReadOptions) -> _Layout:
    lines, rows = [line for line, _ in head], [[str(cell).strip() for cell in row] for _, row in head]
    header_at, first_data = _find_header(rows, lines, options)
    if titles := (first_data if header_at is None else header_at):
        note(f"{source}: passed over what stands above line {lines[titles]}, as a title")
        protect(source)
    if header_at is not None:
        if not options.header and not any(role_of(cell, options) or _is_hint(cell) for cell in rows[header_at]):
            note(f"{source}: line {lines[header_at]} is taken as the header. If it is a row, give --header no")
        if rows[first_data:] and _continues_header(rows[header_at], rows[first_data], options):
            note(f"{source}: passed over line {lines[first_data]}, as the lower half of the header")
            protect(source)
            first_data += 1
    data = rows[first_data:]
    header = [] if header_at is None else head[header_at][1]
    names = _column_names(header, data, is_sheet)
    guessed = _guess_columns(names, data) if len(names) <= 2 or not header else {}
    if not header and guessed and not (options.text_field or options.label_field):
        names = [{name: role for role, name in guessed.items()}.get(name, name) for name in names]
    first_row = dict(zip(names, data[0] if data else [], strict=False))
    sample = [{COLUMNS_FIELD: _from_json(first_row[COLUMNS_FIELD])}] if COLUMNS_FIELD in first_row else []
    choice = choose_fields(names, sample, options, source, fixed=True, guessed=guessed)
    first_line = lines[first_data - 1] + 1 if first_data else 0
    return _Layout(first_line, header, [choice.renamed.get(name, name) for name in names], choice)


def _is_hint(cell: str) -> bool:
    return hints_at("text", cell) or hints_at("label", cell)


def _continues_header(header: list[str], below: list[str], options: ReadOptions) -> bool:
    """A header cell that is merged down repeats its name. A row's text does not, whatever its other cells hold."""
    is_text = [role_of(name, options) == "text" or hints_at("text", name) for name in header]
    repeats = [bool(name) and name == cell for name, cell in zip(header, below, strict=False)]
    return any(compress(repeats, is_text)) if any(is_text) else 2 * sum(repeats) >= len(header)


def _records(grid: Grid, source: str, layout: _Layout) -> Batch:
    names = layout.names
    is_regular = set(map(len, grid.rows)) == {len(names)} and layout.header not in grid.rows
    if not (is_regular and all(map(_filled, grid.rows)) and grid.lines[0] >= layout.first_line):
        grid = _data_rows(grid, source, layout)
    records = [dict(zip(names, row)) for row in grid.rows]  # noqa: B905 (the keyword doubles the cost)
    if grid.is_sheet and max(map(len, grid.rows), default=0) > len(names):
        for record, row in zip(records, grid.rows, strict=True):
            record.update((f"column{at + 1}", row[at]) for at in range(len(names), len(row)) if row[at] != "")
    if "label" in names:
        for record in records:
            if record["label"] == _BLANK_LABEL:
                record["label"] = ""
    if "_steps" in names:
        for name in _JSON_COLUMNS.intersection(names):
            for record in records:
                record[name] = _from_json(record[name])
    return Batch(source, records, grid.lines, layout.choice, list(grid.problems))


def _data_rows(grid: Grid, source: str, layout: _Layout) -> Grid:
    """Without titles, headers and empty rows, and with short rows filled up."""
    width, rows, lines, problems = len(layout.names), [], [], list(grid.problems)
    for line, row in zip(grid.lines, grid.rows, strict=True):
        if line < layout.first_line or not _filled(row):
            continue
        if row == layout.header:  # as after `cat a.csv b.csv`
            note(f"{source}: passed over line {line}, which repeats the header")
        elif _filled(row[width:]) and not grid.is_sheet:
            cause = f"{_used_width(row)} cells, but the table has {width} columns. Put quotes around the text"
            problems.append(Problem(line, cause))
        else:
            rows.append(row + [""] * (width - len(row)))
            lines.append(line)
    return Grid(rows, lines, problems, grid.is_sheet)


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
        evidence |= bool(cell and values) and (are_codes or (is_closed_set and _looks_like_names(first, below)))
    return evidence


def _looks_like_names(first: list[str], below: list[list[str]]) -> bool:
    """A class may occur in the first row alone, but that row's text is then about as long as the others."""
    lengths = [sorted(map(len, _column(below, column))) or [0] for column in range(len(first))]
    wordiest = max(range(len(first)), key=lambda column: sum(lengths[column]))
    cell, usual = first[wordiest], lengths[wordiest][len(lengths[wordiest]) // 2]
    return bool(_IDENTIFIER.fullmatch(cell)) or _is_hint(cell) or len(cell) <= min(usual / 2, 6)


def _column_names(header: Cells, data: list[list[str]], is_sheet: bool) -> list[str]:
    """A row that is longer than the header, or than most rows, is a broken one."""
    widths = Counter(map(_used_width, data))
    widest = max(widths, default=1)
    usual = max((width for width, count in widths.items() if 5 * count > len(data)), default=widest)
    width = max(_used_width(header), min(len(header), usual if is_sheet else widest)) if header else usual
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
