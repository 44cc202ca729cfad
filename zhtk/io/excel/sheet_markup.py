"""Reads from an .xlsx sheet's XML what the calamine library does not report.

That is: cells far from the table, totals rows, hidden rows, numbers with leading zeros, and formulas that have no
stored value.
"""

import html
import posixpath
import re
import zipfile
from xml.etree import ElementTree

from zhtk.core.errors import DataError
from zhtk.io.excel.cell_ranges import column_number

MAX_CELLS = 100_000_000
# A sheet is loaded into memory as a full rectangle. If the rectangle has more cells than this, a minimum share must be
# filled.
_MAX_SPARSE_CELLS = 3_000_000
_MIN_FILLED_SHARE = 0.02

CellPosition = tuple[int, int]  # row and column, from 0

_CELL = rb"<(?:\w+:)?c (?=[^>]*\br=.([A-Z]+)(\d+))"
_FILLED_CELL = re.compile(_CELL + rb"[^>]*(?<!/)>")
_CELL_BEYOND_COLUMN_Z = re.compile(rb" r=.[A-Z]{2}")
_ROW_NUMBER = re.compile(rb"row [^>]*?\br=.(\d+)")
_HIDDEN_ROW = re.compile(rb"<(?:\w+:)?row [^>]*\bhidden=.(?:1|true)\b[^>]*(?<!/)>(?!\s*</)")
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)"
_NO_VALUE = rb"\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
_HAS_FORMULA = re.compile(rb"f(?<=[<:]f)[ >/]")
# With t="str", an empty value is the formula's result.
_UNCOMPUTED = re.compile(_CELL + rb"(?![^>]*\bt=.str)[^>]*(?<!/)>\s*" + _FORMULA + _NO_VALUE)
_FORMAT_TOKEN = re.compile(r'(0)|"([^"]*)"|\\(.)|([- ()])')


class SheetMarkup:
    """Searches the XML of one sheet."""

    def __init__(self, archive: zipfile.ZipFile, sheet: str) -> None:
        self._archive = archive
        self._sheet = sheet
        self._path = sheet_paths(archive).get(sheet, "")
        self._xml = archive.read(self._path) if self._path else b""

    def check_extent(self, source: str) -> None:
        """Raise an error if the sheet spans too many cells to load, as when one cell is far from the table."""
        last_row = _ROW_NUMBER.search(self._xml, max(self._xml.rfind(b"row r="), 0))
        if (
            not _CELL_BEYOND_COLUMN_Z.search(self._xml)
            and last_row
            and 26 * int(last_row[1]) <= max(_MAX_SPARSE_CELLS, len(self._xml))
        ):
            return
        filled = rows = columns = 0
        farthest = b""
        farthest_area = 0
        for match in _FILLED_CELL.finditer(self._xml):
            row, column = _cell_position(match[1], match[2])
            filled += 1
            rows = max(rows, row + 1)
            columns = max(columns, column + 1)
            if (row + 1) * (column + 1) > farthest_area:
                farthest = match[1] + match[2]
                farthest_area = (row + 1) * (column + 1)
        if rows * columns > max(_MAX_SPARSE_CELLS, filled / _MIN_FILLED_SHARE):
            raise DataError(
                f"{source}: the sheet '{self._sheet}' has {filled:,} cells, but spans {rows:,} rows and {columns:,} "
                f"columns. Delete the stray cells far from the table, such as {farthest.decode()}"
            )
        if rows * columns > MAX_CELLS:
            raise DataError(f"{source}: the sheet '{self._sheet}' spans more than the limit of {MAX_CELLS:,} cells")

    def uncomputed_formulas(self) -> dict[CellPosition, str]:
        """Return the formulas that have no stored value. Many programs leave the values for Excel to calculate."""
        if not _HAS_FORMULA.search(self._xml):
            return {}
        cells = _UNCOMPUTED.findall(self._xml)
        return {_cell_position(column, row): "=" + html.unescape(text.decode()) for column, row, text in cells}

    def totals_lines(self) -> set[int]:
        """Return the lines, counted from 1, of the totals rows of the sheet's Excel tables."""
        folder, name = posixpath.split(self._path)
        links_path = f"{folder}/_rels/{name}.rels"
        members = self._archive.namelist()
        if links_path not in members:
            return set()
        lines = set()
        for link in ElementTree.fromstring(self._archive.read(links_path)):
            path = posixpath.normpath(posixpath.join("/", folder, link.get("Target", "")))[1:]
            if link.get("Type", "").endswith("/table") and path in members:
                table = ElementTree.fromstring(self._archive.read(path))
                last_line = re.search(r"\d+$", table.get("ref", ""))
                if last_line and table.get("totalsRowCount", "0") != "0":
                    lines.add(int(last_line[0]))
        return lines

    def count_hidden_rows(self) -> int:
        """Count the rows that have cells and are hidden, by hand or by a filter."""
        return len(_HIDDEN_ROW.findall(self._xml)) if b"hidden=" in self._xml else 0

    def padded_cells(self) -> dict[CellPosition, str]:
        """Return the number format of each cell that shows leading zeros. The format 000000 shows 121 as 000121."""
        formats = _padding_styles(self._archive)
        if not formats:
            return {}
        styles = "|".join(map(str, formats)).encode()
        cells = re.findall(_CELL + rb"[^>]*\bs=.(%s)\b" % styles, self._xml)
        return {_cell_position(column, row): formats[int(style)] for column, row, style in cells}


def apply_zero_format(number: int, format: str) -> str:
    """Return the number as Excel shows it in a format such as 000000 or 000-0000."""
    tokens = _FORMAT_TOKEN.findall(format)
    zero_count = sum(bool(zero) for zero, *_ in tokens)
    digits = str(number).zfill(zero_count)
    digit_groups = iter([digits[: len(digits) - zero_count + 1], *digits[len(digits) - zero_count + 1 :]])
    return "".join(next(digit_groups) if zero else "".join(literal) for zero, *literal in tokens)


def _cell_position(letters: bytes, row: bytes) -> CellPosition:
    return int(row) - 1, column_number(letters.decode())


def sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return the path of each sheet's XML inside the workbook, by the sheet's name."""
    names = archive.namelist()
    if "xl/workbook.xml" not in names or "xl/_rels/workbook.xml.rels" not in names:
        return {}
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    paths = {
        sheet.get("name", ""): targets.get(link, "")
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id")
    }
    return {sheet: path for sheet, path in paths.items() if path in names}


def _padding_styles(archive: zipfile.ZipFile) -> dict[int, str]:
    """Return the number format of each cell style that adds leading zeros, by the style's id."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {entry.get("numFmtId"): entry.get("formatCode", "") for entry in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = (codes.get(style.get("numFmtId"), "").split(";")[0] for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {style_id: format for style_id, format in enumerate(formats) if _adds_leading_zeros(format)}


def _adds_leading_zeros(format: str) -> bool:
    """Return whether a number format has several zeros, and nothing else but literal text."""
    return not _FORMAT_TOKEN.sub("", format) and sum(bool(zero) for zero, *_ in _FORMAT_TOKEN.findall(format)) > 1
