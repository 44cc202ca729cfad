"""Inserts empty columns into a sheet, as Excel does: cells to the right move, and references to them are updated."""

import html
import re
from collections.abc import Callable
from functools import partial

from zhtk.core.errors import DataError
from zhtk.io.excel.cell_ranges import EXCEL_COLUMNS, CellRange, column_letters, column_number
from zhtk.io.excel.formulas import copy_formula, edit_formulas, edit_ranges, shift_for_insertion
from zhtk.io.excel.sheet_cells import CELL, SheetXml, without_spans
from zhtk.io.excel.workbook_parts import (
    PREFIX,
    WORKBOOK,
    WorkbookParts,
    edit_tags,
    edit_texts,
    find_tags,
    get_attribute,
    set_attribute,
)

_REFERENCE_ATTRIBUTE = re.compile(r"""(\s(?:ref|sqref|activeCell|r|r1|r2)=["'])([$A-Z][$A-Z\d: ]*)(?=["'])""")
_SHARED_FORMULA = re.compile(rf"(<({PREFIX})f\s[^>]*?\bt=.shared[^>]*?)(?:/>|>([^<]*)</{PREFIX}f>)")


def insert_columns(parts: WorkbookParts, sheet: str, before_column: int, count: int) -> None:
    """Insert `count` columns into a sheet, before column `before_column`."""
    path = parts.sheets[sheet]
    _check_can_insert(parts, sheet, before_column, count)
    move = partial(shift_for_insertion, before_column=before_column, count=count)
    for sheet_path in parts.sheets.values():
        if _SHARED_FORMULA.search(xml := parts[sheet_path]):
            parts[sheet_path] = _without_shared_formulas(xml)
    edit_formulas(parts, lambda formula, formula_sheet: edit_ranges(formula, formula_sheet, sheet, move))

    xml = edit_tags(parts[path], "col", partial(_moved_widths, before_column=before_column, count=count))
    parts[path] = edit_texts(edit_tags(xml, "row", without_spans), "sqref", move)
    for part in [path, *parts.linked(path, "table", "pivotTable", "comments", "threadedComment")]:
        parts[part] = edit_tags(parts[part], r"\w+", partial(_moved_tag, move))
    for part in [path, *parts.linked(path, "drawing", "vmlDrawing")]:
        parts[part] = _moved_shapes(parts[part], before_column, count)
    for cache in parts.linked(WORKBOOK, "pivotCacheDefinition"):
        if any(get_attribute(tag, "sheet") == sheet for tag in find_tags(parts[cache], "worksheetSource")):
            parts[cache] = edit_tags(parts[cache], "worksheetSource", partial(_moved_tag, move))


def _check_can_insert(parts: WorkbookParts, sheet: str, before_column: int, count: int) -> None:
    """Refuse, as Excel does, to insert columns inside a table, a pivot table or an array formula."""
    path = parts.sheets[sheet]
    xml = SheetXml.split(parts[path])
    unsplittable = [tag for tag in find_tags(xml.rows, "f") if get_attribute(tag, "t") in ("array", "dataTable")]
    for part in parts.linked(path, "table", "pivotTable"):
        unsplittable += find_tags(parts[part], "table|location")
    for tag in unsplittable:
        cells = CellRange.parse(get_attribute(tag, "ref"))
        if cells.left < before_column <= cells.right:
            raise DataError(
                f"the new columns belong after column {column_letters(before_column - 1)} of the sheet '{sheet}', "
                f"but that would cut through the table or formula in {cells.to_text()}. "
                "Move it to another sheet, or write a .csv"
            )
    if any(column_number(cell["letters"]) + count >= EXCEL_COLUMNS for cell in CELL.finditer(xml.rows)):
        raise DataError(f"the sheet '{sheet}' has no room for more columns. Write a .csv")


def _without_shared_formulas(xml: str) -> str:
    """Return a sheet with each cell's formula written out.

    A formula that was filled across cells is stored once, but the cells may need different changes.
    """
    originals: dict[str, tuple[str, int, int]] = {}

    def write_out(cell: re.Match[str]) -> str:
        shared = _SHARED_FORMULA.search(cell[0])
        if not shared:
            return cell[0]
        tag, prefix, formula = shared.groups()
        line, column = int(cell["line"]), column_number(cell["letters"])
        group = get_attribute(tag, "si")
        if formula:
            originals[group] = html.unescape(formula), line, column
        if group not in originals:
            return cell[0]
        original, first_line, first_column = originals[group]
        cell_formula = html.escape(copy_formula(original, line - first_line, column - first_column), quote=False)
        return cell[0].replace(shared[0], f"<{prefix}f>{cell_formula}</{prefix}f>")

    sheet = SheetXml.split(xml)
    return sheet._replace(rows=CELL.sub(write_out, sheet.rows)).join()


def _moved_tag(move: Callable[[str], str], tag: str) -> str:
    """Return the tag with `move` applied to each attribute that refers to a cell or a range."""
    return _REFERENCE_ATTRIBUTE.sub(lambda match: match[1] + move(match[2]), tag)


def _moved_widths(tag: str, before_column: int, count: int) -> str:
    """Return a <col> tag moved to the right. The tag numbers its columns from 1."""
    for edge in "min", "max":
        number = int(get_attribute(tag, edge) or 0)
        if number > before_column:
            tag = set_attribute(tag, edge, min(number + count, EXCEL_COLUMNS))
    return tag


def _moved_shapes(xml: str, before_column: int, count: int) -> str:
    """Return the XML with its charts, pictures, buttons and comment boxes moved to the right."""

    def move(column: str) -> str:
        return str(int(column) + count) if column.strip().isdecimal() and int(column) >= before_column else column

    def move_anchor(anchor: str) -> str:
        """Return a box's anchor, moved right. The anchor's first and fifth numbers are columns."""
        return ",".join(move(number) if index in (0, 4) else number for index, number in enumerate(anchor.split(",")))

    return edit_texts(edit_texts(xml, "col|Column", move), "Anchor", move_anchor)
