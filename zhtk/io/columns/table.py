"""Rows of cells as records."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any

import orjson

from zhtk.core.errors import DataError, listing
from zhtk.io.batch import (
    COLUMNS_FIELD,
    LABEL_BEFORE_FIELD,
    SAMPLE_ROWS,
    Batch,
    Chunk,
    FieldChoice,
    Problem,
    ReadOptions,
    place,
)
from zhtk.io.columns.error_values import is_error_value
from zhtk.io.columns.fields import choose_fields
from zhtk.io.columns.header import continues_header, find_header, guess_columns, has_usual_name, is_column_numbers
from zhtk.io.columns.label_cells import label_in_cell
from zhtk.io.columns.non_data_rows import OtherRows, starts_as_totals
from zhtk.io.files.input_guard import protect
from zhtk.io.left_out import LeftOut
from zhtk.runtime.notes import note

Row = list[Any]

_MOST_HEADER_ROWS = 3
_JSON_COLUMNS = {"tokens", "vector", "heads", "pos"}


@dataclass
class Cells:
    """Consecutive rows of a table, with the line that each starts on."""

    rows: list[Row]
    lines: Sequence[int]
    problems: list[Problem] = field(default_factory=list)
    separator: str | None = None  # None in a sheet, where a cell beyond the table is a remark and not a broken row
    totals_lines: Collection[int] = frozenset()  # as a workbook marks them, in the whole of the sheet

    @property
    def head(self) -> list[tuple[int, Row]]:
        return [(line, row) for line, row in zip(self.lines, self.rows[:SAMPLE_ROWS], strict=False) if _filled(row)]


@dataclass
class Layout:
    """What the first rows show of a table."""

    first_line: int  # of the data
    header: Row
    other_rows: OtherRows
    header_line: int | None
    names: list[str]  # zhtk's, of each column
    choice: FieldChoice


def table_chunks(grids: Iterable[Cells], source: str, options: ReadOptions) -> Iterator[Chunk]:
    grids = iter(grids)
    for grid in grids:
        if grid.head:
            break
        yield partial(Batch, source, [], [], problems=grid.problems)
    else:
        return
    layout = find_layout(grid, source, options)
    for part in chain([grid], grids):
        yield partial(table_records, part, source, layout)


def find_layout(grid: Cells, source: str, options: ReadOptions) -> Layout:
    head = grid.head
    if len(head) > 2 and (head[-1][0] in grid.totals_lines or starts_as_totals(head[-1][1])):
        head.pop()  # it would spoil a column of ids or of classes
    lines, rows = [line for line, _ in head], [[str(cell).strip() for cell in row] for _, row in head]
    is_numbered = options.header is not False and is_column_numbers(rows[0])
    header_at, first_data = (0, 1) if is_numbered else find_header(rows, lines, options)
    if titles := (first_data if header_at is None else header_at):
        note(f"{source}: passed over what stands above line {lines[titles]}, as a title")
        protect(source)
    if header_at is not None:
        if not options.header and not has_usual_name(rows[header_at], options):
            note(f"{source}: line {lines[header_at]} is taken as the header. If it is a row, give --header no")
        last_possible = min(len(rows), header_at + _MOST_HEADER_ROWS)
        while first_data < last_possible and continues_header(rows[header_at], rows[first_data:], options):
            note(f"{source}: passed over line {lines[first_data]}, as more of the header: {_shown(rows[first_data])}")
            protect(source)
            first_data += 1
    data = rows[first_data:]
    header = [] if header_at is None else head[header_at][1]
    names = _column_names(header, data, grid.separator)
    is_nameless = not header or is_numbered
    guessed = guess_columns(names, _whole_rows(data, len(names))) if len(names) <= 2 or is_nameless else {}
    is_by_looks = (
        is_nameless and bool(guessed) and not (options.text_field or options.label_field or options.needs.keeps_names)
    )
    if is_by_looks:
        if options.needs.reports_choices or len(names) > 1:
            taken = (f"column {names.index(name) + 1} is the {role}" for role, name in guessed.items())
            note(f"{source}: no column has a name. By their looks, {' and '.join(taken)}")
        names = [{name: role for role, name in guessed.items()}.get(name, name) for name in names]
    sample = [{name: cell for name, cell in zip(names, row, strict=False) if not is_error_value(cell)} for row in data]
    for record in sample:
        if COLUMNS_FIELD in record:
            record[COLUMNS_FIELD] = _from_json(record[COLUMNS_FIELD])
        for name in record.keys() & {"label", "labels", *options.label_field}:
            record[name] = label_in_cell(record[name])
    choice = choose_fields(names, sample, options, source, fixed=True, guessed=guessed, is_said=is_by_looks)
    first_line = lines[first_data - 1] + 1 if first_data else 0
    header_line = None if header_at is None else lines[header_at]
    names = [choice.renamed.get(name, name) for name in names]
    rows_above = [_filled_up(row, len(names)) for _, row in head[:first_data]]
    text_column, label_column = (_column_of(role, names, choice) for role in ("text", "label"))
    other_rows = OtherRows(header, rows_above, text_column, label_column, grid.totals_lines)
    return Layout(first_line, header, other_rows, header_line, names, choice)


def _shown(row: list[str]) -> str:
    return listing(filter(None, row), 5)


def _column_of(role: str, names: list[str], choice: FieldChoice) -> int | None:
    """Return the position of the text's or the label's column. Of several that are joined, it is the last."""
    name = choice.joined.get(role, (role,))[-1]
    return names.index(name) if name in names else None


def table_records(grid: Cells, source: str, layout: Layout) -> Batch:
    names = layout.names
    is_regular = set(map(len, grid.rows)) == {len(names)}
    if not (is_regular and all(map(_filled, grid.rows)) and grid.lines[0] >= layout.first_line):
        grid = _data_rows(grid, layout)
    grid, left_out = _without_other_rows(grid, source, layout.other_rows)
    records = [dict(zip(names, row)) for row in grid.rows]  # noqa: B905 (the keyword doubles the cost)
    if grid.separator is None and max(map(len, grid.rows), default=0) > len(names):
        for record, row in zip(records, grid.rows, strict=True):
            record.update((f"column{at + 1}", row[at]) for at in range(len(names), len(row)) if row[at] != "")
    if "label" in names:
        cells = {record["label"] for record in records} if grid.separator else [record["label"] for record in records]
        if read := {cell: label for cell in cells if (label := label_in_cell(cell)) is not cell}:
            for record in records:
                if isinstance(record["label"], str):
                    record["label"] = read.get(record["label"], record["label"])
    if "_steps" in names:
        for name in _JSON_COLUMNS.intersection(names):
            for record in records:
                record[name] = _from_json(record[name])
    return Batch(source, records, grid.lines, layout.choice, list(grid.problems), left_out=left_out)


def _without_other_rows(grid: Cells, source: str, other_rows: OtherRows) -> tuple[Cells, dict[LeftOut, list[int]]]:
    """Return the table without its totals and repeated headers, and the lines that those were on."""
    found = other_rows.find(grid.rows, grid.lines)
    if not found:
        return grid, {}
    left_out: dict[LeftOut, list[int]] = {}
    for position, reason in sorted(found.items()):
        if reason is LeftOut.HEADER and other_rows.changes_order(grid.rows[position]):
            raise DataError(
                f"{place(source, grid.lines[position])}: the header comes again, with its columns in another order. "
                "Give each table as a file or sheet of its own"
            )
        left_out.setdefault(reason, []).append(grid.lines[position])
    kept = [position for position in range(len(grid.rows)) if position not in found]
    rows, lines = [grid.rows[position] for position in kept], [grid.lines[position] for position in kept]
    return replace(grid, rows=rows, lines=lines), left_out


def _data_rows(grid: Cells, layout: Layout) -> Cells:
    """Without titles, headers and empty rows, and with short rows filled up."""
    width, rows, lines, problems = len(layout.names), [], [], list(grid.problems)
    for line, row in zip(grid.lines, grid.rows, strict=True):
        if line < layout.first_line or not _filled(row):
            continue
        if _filled(row[width:]) and grid.separator and layout.names[-1] == "text":
            rows.append([*row[: width - 1], grid.separator.join(row[width - 1 :])])
            lines.append(line)
        elif _filled(row[width:]) and grid.separator:
            cause = f"{_used_width(row)} cells, but the table has {width} columns. Put quotes around the text"
            problems.append(Problem(line, cause))
        else:
            rows.append(_filled_up(row, width))
            lines.append(line)
    return Cells(rows, lines, problems, grid.separator)


def _filled_up(row: Row, width: int) -> Row:
    return row + [""] * (width - len(row))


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


def _column_names(header: Row, data: list[list[str]], separator: str | None) -> list[str]:
    """A row that is longer than the header, or than most rows, is a broken one."""
    widths = Counter(map(_used_width, data))
    widest = max(widths, default=1)
    usual = max((width for width, count in widths.items() if 5 * count > len(data)), default=widest)
    if header:
        width = max(_used_width(header), min(len(header), widest if separator else usual))
    else:
        width = (separator and _width_with_text_last(data)) or usual
    names: list[str] = []
    for column in range(width):
        name = str(header[column]) if _filled(header[column : column + 1]) else f"column{column + 1}"
        if name.strip().lower() == LABEL_BEFORE_FIELD:  # a review sheet stays one if someone retypes its header
            name = LABEL_BEFORE_FIELD
        while name in names:
            name += f"_{column + 1}"
        names.append(name)
    return names


def _width_with_text_last(data: list[list[str]]) -> int | None:
    """Rows of many lengths, where the shortest end in the text, are texts with the separator in them."""
    width = min((len(row) for row in data if len(row) > 1), default=0)
    if not width or all(len(row) <= width for row in data):
        return None
    names = list(map(str, range(width)))
    shortest = [row for row in data if len(row) == width]
    are_text_last = (guess_columns(names, rows).get("text") == names[-1] for rows in (shortest, data))
    return width if all(are_text_last) else None


def _whole_rows(data: list[list[str]], width: int) -> list[list[str]]:
    """Longer ones may be cut in the wrong places."""
    fitting = [row for row in data if _used_width(row) <= width]
    return fitting if 2 * len(fitting) > len(data) else data
