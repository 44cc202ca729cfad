"""Choosing where in a sheet new columns go.

They go right beside the rows, as sorting takes only a table, a filter's range, or the block of cells that touch.
"""

import re
from collections import Counter
from typing import NamedTuple

from zhtk.io.excel.cell_ranges import EXCEL_ROWS, CellRange, column_number
from zhtk.io.excel.sheet_cells import SheetXml
from zhtk.io.excel.workbook_parts import PREFIX, WorkbookParts, ranges_of

_FILLED_CELL = re.compile(rf"<{PREFIX}c\s[^>]*?\br=.([A-Z]+)(\d+)[^>]*(?<!/)>(?!</)")
_SHAPE_START = re.compile(rf"<{PREFIX}from>\s*<{PREFIX}col>(\d+)")


class Placement(NamedTuple):
    """Where the new columns go."""

    column: int  # the first of them
    table_path: str | None  # of the Excel table that holds the rows, if one does
    needs_insertion: bool  # as something else stands there


def place_columns(parts: WorkbookParts, sheet: str, xml: SheetXml, texts: CellRange, count: int) -> Placement:
    """Find the place for `count` columns. `texts` is the text's column, from its header to its last row."""
    path = parts.sheets[sheet]
    tables = {table: ranges_of(parts[table], "table")[0] for table in parts.linked(path, "table")}
    table_path = next((table for table, cells in tables.items() if cells.overlaps(texts)), None)
    obstacles = [cells for table, cells in tables.items() if table != table_path]
    for pivot in parts.linked(path, "pivotTable"):
        obstacles += ranges_of(parts[pivot], "location")
    merged = ranges_of(xml.after, "mergeCell")

    filled: Counter[int] = Counter()  # how many of the rows have a cell in each column
    with_header, with_cells_below = set(), set()
    for cell in _FILLED_CELL.finditer(xml.rows):
        column, line = column_number(cell[1]), int(cell[2])
        if line > texts.bottom:
            with_cells_below.add(column)
        elif line >= texts.top:
            filled[column] += 1
        if line == texts.top:
            with_header.add(column)

    if table_path:
        top, last = tables[table_path].top, tables[table_path].right
    else:
        filters = ranges_of(xml.after, "autoFilter")
        top, last = texts.top, _last_column(texts, filled, with_header, filters, merged, obstacles)

    # One empty column must follow, or Excel would sort what stands there along with the rows.
    needed = CellRange(last + 1, top, last + count + 1, EXCEL_ROWS)
    taken = filled.keys() | with_cells_below
    for drawing in parts.linked(path, "drawing"):
        taken |= set(map(int, _SHAPE_START.findall(parts[drawing])))
    is_taken = any(needed.left <= column <= needed.right for column in taken)
    return Placement(needed.left, table_path, is_taken or any(map(needed.overlaps, obstacles + merged)))


def _last_column(
    texts: CellRange,
    filled: Counter[int],
    with_header: set[int],
    filters: list[CellRange],
    merged: list[CellRange],
    obstacles: list[CellRange],
) -> int:
    """Return the last column that belongs to the rows, where they are not in an Excel table.

    With a filter, that is its last filled column, or the last column with a header that adjoins it. Without one, it is
    the last of the columns that touch, where an empty column is passed over if a well-filled one follows.
    """
    rows = texts._replace(left=0).widened_to(max(filled, default=0))
    beside = [cells.left for cells in obstacles if cells.left > texts.right and cells.overlaps(rows)]
    columns = [column for column in filled if column < min(beside, default=rows.right + 1)]
    own_filter = next((cells for cells in filters if cells.overlaps(texts)), None)
    if own_filter:
        certain = [column for column in columns if column <= own_filter.right]
        adjoining = with_header.intersection(columns)
    else:
        certain = [column for column in columns if column in with_header and 2 * filled[column] > filled[texts.left]]
        adjoining = set(columns)
    last = max([texts.right, *certain])

    merged_ends: dict[int, int] = {}
    for cells in merged:
        if cells.overlaps(rows):
            merged_ends[cells.left] = max(cells.right, merged_ends.get(cells.left, 0))
    column = 0
    # New cells must not be hidden under merged ones, and each column that is taken in may bring in more.
    while column <= last:
        last = max(last, merged_ends.get(column, 0))
        if column == last and column + 1 in adjoining:
            last += 1
        column += 1
    return last
