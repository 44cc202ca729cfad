"""Excel workbooks, in and out."""

import datetime
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError

from zhtk.core.errors import DataError, excerpt, listing, plural
from zhtk.io.batch import Batch, Chunk, Problem, ReadOptions
from zhtk.io.header import named_header
from zhtk.io.sheet_markup import Markup, padded
from zhtk.io.table import Cells, table_chunks
from zhtk.runtime.notes import note

MAX_UNPACKED_BYTES = 2 << 30
_EXCEL_ROWS, _EXCEL_COLUMNS, _EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_EXCEL_DIGITS = 15
_GRID_ROWS = 4000


class _Uncomputed(str):
    """A formula in the place of its value, which the file does not hold."""


def workbook_chunks(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from python_calamine import CalamineError

    try:
        found = _open_sheet(content, source, options)
        if found is None:
            return
        sheet, markup = found
        formulas, formats = (markup.uncomputed_formulas(), markup.padded_cells()) if markup else ({}, {})
    except (CalamineError, zipfile.BadZipFile, zlib.error, OSError, ParseError) as error:
        raise DataError(f"{source}: not a readable Excel workbook ({error})") from None
    for chunk in table_chunks(_grids(sheet, formulas, formats), source, options):
        yield partial(_without_uncomputed, chunk) if formulas else chunk


def _open_sheet(content: bytes, source: str, options: ReadOptions) -> tuple[Any, Markup | None] | None:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    archive = _checked_archive(content, source) if content.startswith(b"PK") else None
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))

    def filled(names: list[str]) -> Iterator[tuple[Any, Markup | None]]:
        for name in names:
            markup = Markup(archive, name) if archive else None
            if markup:
                markup.check_extent(source)
            if (sheet := book.get_sheet_by_name(name, load_merged_cells=True)).height:
                yield sheet, markup

    if options.sheet:
        return next(filled([_find_sheet(options.sheet, book.sheet_names, source)]), None)
    visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    sheets = list(filled(visible))
    # A cover sheet may come before the data.
    chosen = next((found for found in sheets if _has_header(found[0], options)), None)
    if chosen is None:
        for sheet, _ in filled([name for name in book.sheet_names if name not in visible]):
            if not sheets or _has_header(sheet, options):
                raise DataError(f"{source}: the rows are on the hidden sheet '{sheet.name}'. Name it with --sheet")
        chosen = next(iter(sheets), None)
    if chosen and len(sheets) > 1:
        names = listing(sheet.name for sheet, _ in sheets)
        note(f"{source}: reading the sheet '{chosen[0].name}' of {names}. Choose another with --sheet")
    return chosen


def _checked_archive(content: bytes, source: str) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(content))
    if "manifest.json" in archive.namelist():
        raise DataError(f"{source}: this is a model file, not rows. Give it with -m")
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise DataError(f"{source}: unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB")
    return archive


def _without_uncomputed(chunk: Chunk) -> Batch:
    batch, good, problems = chunk(), [], []
    advice = "a formula with no stored value. Open the file in Excel and save it, which works the values out"
    for position, record in enumerate(batch.records):
        names = [name for name, cell in record.items() if isinstance(cell, _Uncomputed)]
        if roles := {"text", "label"}.intersection(names):
            problems.append(Problem(batch.lines[position], f"the {max(roles)} is {advice}"))
            continue
        good.append(position)
        for name in names:
            record[name] = str(record[name])
            note(f"{batch.source}: the column '{name}' is read as text where it has {advice}")
    return replace(batch.only(good), problems=batch.problems + problems)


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


def _grids(sheet: Any, formulas: dict[tuple[int, int], str], formats: dict[tuple[int, int], str]) -> Iterator[Cells]:
    rows = sheet.to_python(preserve_errors=True)
    top, left = sheet.start
    for (row, column), format in formats.items():
        if 0 <= row - top < sheet.height and 0 <= column - left < sheet.width:
            number = _value(rows[row - top][column - left])
            if type(number) is int and number >= 0:
                rows[row - top][column - left] = padded(number, format)
    if formulas:  # calamine takes them for empty, so they may lie beyond its range
        first_row, first_column = map(min, zip((top, left), *formulas, strict=True))
        last_row, last_column = map(max, zip(sheet.end, *formulas, strict=True))
        rows = [[""] * (left - first_column) + row for row in [[]] * (top - first_row) + rows]
        rows += [[]] * (last_row - first_row + 1 - len(rows))
        rows = [row + [""] * (last_column - first_column + 1 - len(row)) for row in rows]
        top, left = first_row, first_column
        for (row, column), formula in formulas.items():
            rows[row - top][column - left] = _Uncomputed(formula)
    # A label merged down several rows belongs to each of them.
    for (first, column), (last, _) in sheet.merged_cell_ranges or ():
        if first >= top and 0 <= column - left < len(rows[0]):
            for row in rows[first - top + 1 : last - top + 1]:
                row[column - left] = rows[first - top][column - left]
    for start in range(0, len(rows), _GRID_ROWS):
        part = [list(map(_value, row)) for row in rows[start : start + _GRID_ROWS]]
        first_line = top + start + 1
        yield Cells(part, range(first_line, first_line + len(part)), is_sheet=True)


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
        if 2 * len(text) > _EXCEL_CHARACTERS and len(text.encode("utf-16-le")) > 2 * _EXCEL_CHARACTERS:
            raise DataError(
                f"row {line} has {plural(len(text), 'character')} in one cell ('{excerpt(text, 12)}'), and Excel "
                f"holds {_EXCEL_CHARACTERS:,}, of which an emoji takes two. Write a .csv or .jsonl"
            )
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup
            sheet.write_rich_string(line, column, text[:1], text[1:2], text[2:])
        else:
            sheet.write_string(line, column, text, None if kind is int else style)
