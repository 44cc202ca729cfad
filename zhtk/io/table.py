"""Rows of cells as records."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any

import orjson

from zhtk.io.batch import COLUMNS_FIELD, Batch, Chunk, FieldChoice, Problem, ReadOptions
from zhtk.io.fields import choose_fields
from zhtk.io.header import continues_header, find_header, guess_columns, has_usual_name
from zhtk.io.protection import protect
from zhtk.io.records import SAMPLE_ROWS
from zhtk.runtime.notes import note

Row = list[Any]

_BLANK_LABEL = "NaN"  # as pandas prints an empty cell
_JSON_COLUMNS = {"tokens", "vector", "heads", "top"}


@dataclass
class Cells:
    """Consecutive rows of a table, with the line that each starts on."""

    rows: list[Row]
    lines: Sequence[int]
    problems: list[Problem] = field(default_factory=list)
    is_sheet: bool = False  # a cell beyond the table is then a remark, and not a sign of a stray separator


@dataclass
class _Layout:
    """What the first rows show of a table."""

    first_line: int  # of the data
    header: Row
    names: list[str]  # zhtk's, of each column
    choice: FieldChoice


def table_chunks(grids: Iterable[Cells], source: str, options: ReadOptions) -> Iterator[Chunk]:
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


def _find_layout(head: list[tuple[int, Row]], is_sheet: bool, source: str, options: ReadOptions) -> _Layout:
    lines, rows = [line for line, _ in head], [[str(cell).strip() for cell in row] for _, row in head]
    header_at, first_data = find_header(rows, lines, options)
    if titles := (first_data if header_at is None else header_at):
        note(f"{source}: passed over what stands above line {lines[titles]}, as a title")
        protect(source)
    if header_at is not None:
        if not options.header and not has_usual_name(rows[header_at], options):
            note(f"{source}: line {lines[header_at]} is taken as the header. If it is a row, give --header no")
        if rows[first_data:] and continues_header(rows[header_at], rows[first_data], options):
            note(f"{source}: passed over line {lines[first_data]}, as the lower half of the header")
            protect(source)
            first_data += 1
    data = rows[first_data:]
    header = [] if header_at is None else head[header_at][1]
    names = _column_names(header, data, is_sheet)
    guessed = guess_columns(names, data) if len(names) <= 2 or not header else {}
    if not header and guessed and not (options.text_field or options.label_field):
        names = [{name: role for role, name in guessed.items()}.get(name, name) for name in names]
    first_row = dict(zip(names, data[0] if data else [], strict=False))
    sample = [{COLUMNS_FIELD: _from_json(first_row[COLUMNS_FIELD])}] if COLUMNS_FIELD in first_row else []
    choice = choose_fields(names, sample, options, source, fixed=True, guessed=guessed)
    first_line = lines[first_data - 1] + 1 if first_data else 0
    return _Layout(first_line, header, [choice.renamed.get(name, name) for name in names], choice)


def _records(grid: Cells, source: str, layout: _Layout) -> Batch:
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


def _data_rows(grid: Cells, source: str, layout: _Layout) -> Cells:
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
    return Cells(rows, lines, problems, grid.is_sheet)


def _from_json(cell: Any) -> Any:
    try:
        return orjson.loads(cell)
    except orjson.JSONDecodeError:
        return cell


def _filled(row: Row) -> bool:
    for cell in row:  # noqa: SIM110 (a generator costs three times as much, on every row)
        if cell.__class__ is not str or cell.strip():
            return True
    return False


def _used_width(row: Row) -> int:
    return next((width for width in range(len(row), 0, -1) if _filled(row[width - 1 : width])), 0)


def _column_names(header: Row, data: list[list[str]], is_sheet: bool) -> list[str]:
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
