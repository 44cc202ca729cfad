"""Chooses where in a sheet new columns go.

The new columns go directly beside the rows, so that they move with the rows when the user sorts. Excel sorts only a
table, a filter's range, or a block of cells that touch.
"""

import re
from collections import Counter
from typing import NamedTuple

from zhtk.io.excel.cell_ranges import EXCEL_ROWS, CellRange, column_number
from zhtk.io.excel.sheet_cells import SheetXml
from zhtk.io.excel.workbook_parts import PREFIX, WorkbookParts, find_ranges

_FILLED_CELL = re.compile(rf"<{PREFIX}c\s[^>]*?\br=.([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)")
_SHAPE_START = re.compile(rf"<{PREFIX}from>\s*<{PREFIX}col>(\d+)")


class Placement(NamedTuple):
    """Says where the new columns go."""

    column: int  # the first new column
    table_path: str | None  # of the Excel table that contains the rows, if there is one
    needs_insertion: bool  # whether other cells must move right to make room


def place_columns(parts: WorkbookParts, sheet: str, xml: SheetXml, texts: CellRange, count: int) -> Placement:
    """Find the place for `count` columns. `texts` is the text's column, from its header to its last row."""
    path = parts.sheets[sheet]
    tables = {table: find_ranges(parts[table], "table")[0] for table in parts.linked(path, "table")}
    table_path = next((table for table, cells in tables.items() if cells.overlaps(texts)), None)
    obstacles = [cells for table, cells in tables.items() if table != table_path]
    for pivot in parts.linked(path, "pivotTable"):
        obstacles += find_ranges(parts[pivot], "location")
    merged = find_ranges(xml.after, "mergeCell")

    filled: Counter[int] = Counter()  # how many of the rows have a cell in each column
    columns_with_header = set()
    columns_used_below = set()
    for cell in _FILLED_CELL.finditer(xml.rows):
        column, line = column_number(cell[1]), int(cell[2])
        if line > texts.bottom:
            columns_used_below.add(column)
        elif line >= texts.top:
            filled[column] += 1
        if line == texts.top:
            columns_with_header.add(column)

    if table_path:
        top, last_column = tables[table_path].top, tables[table_path].right
    else:
        filters = find_ranges(xml.after, "autoFilter")
        top = texts.top
        last_column = _last_column(texts, filled, columns_with_header, filters, merged, obstacles)

    # One empty column must follow, or Excel would sort the cells in that column along with the rows.
    needed = CellRange(last_column + 1, top, last_column + count + 1, EXCEL_ROWS)
    taken = filled.keys() | columns_used_below
    for drawing in parts.linked(path, "drawing"):
        taken |= set(map(int, _SHAPE_START.findall(parts[drawing])))
    is_taken = any(needed.left <= column <= needed.right for column in taken)
    return Placement(needed.left, table_path, is_taken or any(map(needed.overlaps, obstacles + merged)))


def _last_column(
    texts: CellRange,
    filled: Counter[int],
    columns_with_header: set[int],
    filters: list[CellRange],
    merged: list[CellRange],
    obstacles: list[CellRange],
) -> int:
    """Return the last column that belongs to the rows, for rows that are not in an Excel table.

    With a filter, the result is the filter's last filled column, or the last adjacent column that has a header. Without
    a filter, the result is the last of the adjacent columns. An empty column is skipped if a mostly filled column
    follows.
    """
    rows = texts._replace(left=0).widened_to(max(filled, default=0))
    beside = [cells.left for cells in obstacles if cells.left > texts.right and cells.overlaps(rows)]
    columns = [column for column in filled if column < min(beside, default=rows.right + 1)]
    rows_filter = next((cells for cells in filters if cells.overlaps(texts)), None)
    if rows_filter:
        certain = [column for column in columns if column <= rows_filter.right]
        adjacent = columns_with_header.intersection(columns)
    else:
        certain = [
            column for column in columns if column in columns_with_header and 2 * filled[column] > filled[texts.left]
        ]
        adjacent = set(columns)
    last_column = max([texts.right, *certain])

    merged_ends: dict[int, int] = {}
    for cells in merged:
        if cells.overlaps(rows):
            merged_ends[cells.left] = max(cells.right, merged_ends.get(cells.left, 0))
    column = 0
    # New cells must not be hidden under merged cells. Each column that is included may have merged cells that reach
    # further.
    while column <= last_column:
        last_column = max(last_column, merged_ends.get(column, 0))
        if column == last_column and column + 1 in adjacent:
            last_column += 1
        column += 1
    return last_column
