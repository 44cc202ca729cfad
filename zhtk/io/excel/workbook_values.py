"""Copies the cell values of an old .xls workbook into an .xlsx file."""

from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum
from xlsxwriter import Workbook

from zhtk.io.excel.new_workbook import number_styles, write_cell
from zhtk.io.excel.sheet_names import valid_sheet_names


def copy_values(original: str, file: BinaryIO) -> dict[str, str] | None:
    """Write every sheet's values to `file`, and return the sheets' new names, or None if `original` is unreadable."""
    try:
        with open(original, "rb") as content:
            source = CalamineWorkbook.from_filelike(content)
        names = valid_sheet_names(source.sheet_names)
        with TemporaryDirectory() as scratch, Workbook(file, {"tmpdir": scratch}) as book:
            styles = number_styles(book)
            for sheet_info in source.sheets_metadata:
                sheet = book.add_worksheet(names[sheet_info.name])
                _copy_sheet(source.get_sheet_by_name(sheet_info.name, load_merged_cells=True), sheet, styles)
                if sheet_info.visible != SheetVisibleEnum.Visible:
                    sheet.hide()
            next((sheet for sheet in book.worksheets() if not sheet.hidden), book.worksheets()[0]).activate()
    except CalamineError:
        return None
    return names


def _copy_sheet(source: Any, sheet: Any, styles: dict[type, Any]) -> None:
    if not source.height:
        return
    for (top, left), (bottom, right) in source.merged_cell_ranges or ():
        if (top, left) != (bottom, right):
            sheet.merge_range(top, left, bottom, right, "")
    top, left = source.start
    for line, row in enumerate(source.to_python(preserve_errors=True), top):
        for column, cell in enumerate(row, left):
            value = getattr(cell, "value", cell)  # an error, such as #N/A, as its text
            if value != "":
                is_whole = type(value) is float and value.is_integer()  # else a long number shows as 1.38E+10
                write_cell(sheet, line, column, value, styles.get(int if is_whole else type(value)))
