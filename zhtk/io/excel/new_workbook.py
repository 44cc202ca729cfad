"""Writing rows as a new Excel workbook."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, BinaryIO

from zhtk.core.errors import DataError, excerpt, plural
from zhtk.io.excel.cell_ranges import EXCEL_COLUMNS, EXCEL_ROWS
from zhtk.io.excel.reading import EXCEL_DIGITS
from zhtk.io.excel.sheet_names import CHOICES_SHEET, valid_sheet_name

_EXCEL_CHARACTERS = 32_767


def write_workbook(
    file: BinaryIO,
    header: list[str],
    sheets: Iterable[tuple[str | None, Iterable[list[Any]]]],
    choices: Mapping[str, Sequence[Any]],
) -> None:
    """`choices` has what the drop-downs of some columns offer."""
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    offered = {header.index(name): values for name, values in choices.items() if name in header}
    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True})
        taken = [CHOICES_SHEET] if offered else []
        for wanted, rows in sheets:
            name = valid_sheet_name(wanted or "Sheet1", taken)
            taken.append(name)
            _write_sheet(book, book.add_worksheet(name), chain([header], rows), offered)
        if offered:
            _write_choices(book.add_worksheet(CHOICES_SHEET), offered)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


def _write_sheet(book: Any, sheet: Any, rows: Iterable[list[Any]], offered: dict[int, Sequence[Any]]) -> None:
    from xlsxwriter.utility import xl_range_abs

    sheet.freeze_panes(1, 0)
    bold = book.add_format({"bold": True})
    styles = number_styles(book)
    widths, line = dict.fromkeys(offered, 16), 0
    for line, row in enumerate(rows):
        if line >= EXCEL_ROWS or len(row) > EXCEL_COLUMNS:
            raise DataError(f"Excel holds {EXCEL_ROWS:,} rows of {EXCEL_COLUMNS:,} columns. Write a .csv")
        for column, cell in enumerate(row):
            if cell is not None and cell != "":
                write_cell(sheet, line, column, cell, styles.get(type(cell)) if line else bold)
                if line < 100:
                    widths[column] = max(widths.get(column, 0), width_of(cell))
    for column, width in widths.items():
        sheet.set_column(column, column, width)
    for column, values in offered.items():
        # A new class may be typed in, so other values are not refused.
        cells = f"='{CHOICES_SHEET}'!{xl_range_abs(0, column, len(values) - 1, column)}"
        sheet.data_validation(1, column, line, column, {"validate": "list", "source": cells, "show_error": False})


def _write_choices(sheet: Any, offered: dict[int, Sequence[Any]]) -> None:
    """On a hidden sheet, as a list within a drop-down holds only 255 characters."""
    sheet.hide()
    for line in range(max(map(len, offered.values()))):
        for column, values in offered.items():
            if line < len(values):
                write_cell(sheet, line, column, values[line], None)


def width_of(cell: Any) -> int:
    """Of a column that shows the cell. A Han character takes two."""
    return min(len(str(cell).encode("gb18030", "replace")) + 2, 60)


def check_fits_a_cell(text: str, line: int) -> None:
    if 2 * len(text) > _EXCEL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * _EXCEL_CHARACTERS:
        raise DataError(
            f"row {line} has {plural(len(text), 'character')} in one cell ('{excerpt(text, 12)}'), and Excel "
            f"holds {_EXCEL_CHARACTERS:,}, of which an emoji takes two. Write a .csv or .jsonl"
        )


_NUMBER_STYLES = {
    int: "0",
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def number_styles(book: Any) -> dict[type, Any]:
    """Add to an XlsxWriter workbook the formats of whole numbers, dates and times, and return them by type."""
    return {kind: book.add_format({"num_format": style}) for kind, style in _NUMBER_STYLES.items()}


def write_cell(sheet: Any, line: int, column: int, cell: Any, style: Any) -> None:
    """Write a value as what it is, so that a text never becomes a formula or a number."""
    kind = type(cell)
    if kind is bool:
        sheet.write_boolean(line, column, cell)
    elif kind is float or (kind is int and abs(cell) < 10**EXCEL_DIGITS):
        sheet.write_number(line, column, cell, style)
    elif kind in _NUMBER_STYLES and kind is not int:
        sheet.write_datetime(line, column, cell, style)
    else:
        text = str(cell)
        check_fits_a_cell(text, line)
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup
            sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, column, text, None if kind is int else style)
