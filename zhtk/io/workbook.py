"""Excel workbooks, in and out."""

import datetime
import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any, BinaryIO

from zhtk.errors import DataError, excerpt, listing, plural
from zhtk.io.batch import Chunk, ReadOptions
from zhtk.io.table import Grid, named_header, table_chunks
from zhtk.notes import note

MAX_UNPACKED_BYTES = 2 << 30
MAX_CELLS = 100_000_000
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCEL_DIGITS = 15
_GRID_ROWS = 4000
_DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def workbook_chunks(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if content.startswith(b"PK"):
            _check_size(content, source)
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        names = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        if options.sheet:
            names = [_find_sheet(options.sheet, book.sheet_names, source)]
        loaded = {name: book.get_sheet_by_name(name, load_merged_cells=True) for name in names}
        sheets = {name: sheet for name, sheet in loaded.items() if sheet.height}
    except (CalamineError, zipfile.BadZipFile, OSError) as error:
        raise DataError(f"{source}: not a readable Excel workbook ({error})") from None
    if not sheets:
        return
    # A cover sheet may come before the data.
    with_header = (name for name, sheet in sheets.items() if _has_header(sheet, options))
    name = next(with_header, next(iter(sheets)))
    if len(sheets) > 1:
        note(f"{source}: reading the sheet '{name}' of {listing(sheets)}. Choose another with --sheet")
    yield from table_chunks(_grids(sheets[name]), source, options)


def sheet_count(path: str) -> int:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return sum(bool(re.fullmatch(r"xl/worksheets/[^/]+", name)) for name in archive.namelist())
    return 0


def _check_size(content: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "manifest.json" in archive.namelist():
            raise DataError(f"{source}: this is a model file, not rows. Give it with -m")
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise DataError(f"{source}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
        for name in archive.namelist():
            if name.startswith("xl/worksheets/") and (corner := _DIMENSION.search(archive.open(name).read(4096))):
                columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
                if columns * int(corner[2]) > MAX_CELLS:
                    raise DataError(f"{source}: a sheet spans more than the limit of {MAX_CELLS:,} cells")


def _find_sheet(wanted: str, names: list[str], source: str) -> str:
    for name in names:
        if name.strip().lower() == wanted.strip().lower():
            return name
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise DataError(f"{source}: no sheet '{wanted}'. It has: {listing(names)}")


def _has_header(sheet: Any, options: ReadOptions) -> bool:
    rows = [[str(cell).strip() for cell in row] for row in sheet.to_python(nrows=50)]
    return named_header(list(filter(any, rows)), options) is not None


def _grids(sheet: Any) -> Iterator[Grid]:
    rows = sheet.to_python(preserve_errors=True)
    top, left = sheet.start
    # A label merged down several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < sheet.width:
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    for start in range(0, len(rows), _GRID_ROWS):
        part = [list(map(_value, row)) for row in rows[start : start + _GRID_ROWS]]
        first_line = top + start + 1
        yield Grid(part, range(first_line, first_line + len(part)))


def _value(cell: Any) -> Any:
    if type(cell) is str:
        return cell
    if type(cell) is float and cell.is_integer():  # Excel stores every number as a float, of 15 digits
        return int(cell) if abs(cell) < 10**_EXCEL_DIGITS else Decimal(int(Decimal(repr(cell))))
    return getattr(cell, "value", cell)  # an error, such as #N/A, as its text


def write_workbook(file: BinaryIO, rows: Iterable[list[Any]]) -> None:
    from tempfile import TemporaryDirectory

    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    with TemporaryDirectory() as scratch:
        book = Workbook(file, {"constant_memory": True, "tmpdir": scratch, "remove_timezone": True})
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        styles = {kind: book.add_format({"num_format": style}) for kind, style in _NUMBER_STYLES.items()}
        widths: dict[int, int] = {}
        for line, row in enumerate(rows):
            if line >= _EXCEL_ROWS or len(row) > _EXCEL_COLUMNS:
                raise DataError(f"Excel holds {_EXCEL_ROWS:,} rows of {_EXCEL_COLUMNS:,} columns. Write a .csv")
            for column, cell in enumerate(row):
                if cell is not None and cell != "":
                    _write_cell(sheet, line, column, cell, styles.get(type(cell)) if line else bold)
                    if line < 100:
                        widths[column] = max(widths.get(column, 0), len(str(cell).encode("gb18030", "replace")))
        for column, width in widths.items():
            sheet.set_column(column, column, min(width + 2, 60))
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None


_NUMBER_STYLES = {
    int: "0",
    datetime.date: "yyyy-mm-dd",
    datetime.datetime: "yyyy-mm-dd hh:mm:ss",
    datetime.time: "hh:mm:ss",
    datetime.timedelta: "[h]:mm:ss",
}


def _write_cell(sheet: Any, line: int, column: int, cell: Any, style: Any) -> None:
    kind = type(cell)
    if kind is bool:
        sheet.write_boolean(line, column, cell)
    elif kind is float or (kind is int and abs(cell) < 10**_EXCEL_DIGITS):
        sheet.write_number(line, column, cell, style)
    elif kind in _NUMBER_STYLES and kind is not int:
        sheet.write_datetime(line, column, cell, style)
    else:
        text = str(cell)
        if len(text) > _EXCEL_CHARACTERS:
            raise DataError(
                f"row {line} has {plural(len(text), 'character')} in one cell ('{excerpt(text, 12)}'), "
                f"and Excel holds {_EXCEL_CHARACTERS:,}. Write a .csv or .jsonl"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup
            sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, column, text, None if kind is int else style)
