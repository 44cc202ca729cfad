"""What calamine does not tell of an .xlsx sheet: stray cells, totals, padded numbers, formulas without values."""

import html
import posixpath
import re
import zipfile
from xml.etree import ElementTree

from zhtk.core.errors import DataError
from zhtk.io.excel.cell_ranges import column_number

MAX_CELLS = 100_000_000
_FEW_CELLS = 3_000_000  # a sheet is held as a full rectangle, so beyond this it must not be nearly empty
_LEAST_FILLED = 0.02

Place = tuple[int, int]  # row and column, from 0

_CELL = rb"<(?:\w+:)?c (?=[^>]*\br=.([A-Z]+)(\d+))"
_FILLED_CELL = re.compile(_CELL + rb"[^>]*(?<!/)>")
_WIDE = re.compile(rb" r=.[A-Z]{2}")
_ROW_NUMBER = re.compile(rb"row [^>]*?\br=.(\d+)")
_HIDDEN_ROW = re.compile(rb"<(?:\w+:)?row [^>]*\bhidden=.(?:1|true)\b[^>]*(?<!/)>(?!\s*</)")
_FORMULA = rb"<(?:\w+:)?f\b[^>]*?(?:/>|>([^<]*)</(?:\w+:)?f>)"
_NO_VALUE = rb"\s*(?:<(?:\w+:)?v\s*/>|<(?:\w+:)?v></(?:\w+:)?v>)?\s*</(?:\w+:)?c>"
_HAS_FORMULA = re.compile(rb"f(?<=[<:]f)[ >/]")
# With t="str", an empty value is the formula's result.
_UNCOMPUTED = re.compile(_CELL + rb"(?![^>]*\bt=.str)[^>]*(?<!/)>\s*" + _FORMULA + _NO_VALUE)
_FORMAT_PART = re.compile(r'(0)|"([^"]*)"|\\(.)|([- ()])')


class Markup:
    def __init__(self, archive: zipfile.ZipFile, sheet: str) -> None:
        self._archive, self._sheet = archive, sheet
        self._path = sheet_paths(archive).get(sheet, "")
        self._xml = archive.read(self._path) if self._path else b""

    def check_extent(self, source: str) -> None:
        last_row = _ROW_NUMBER.search(self._xml, max(self._xml.rfind(b"row r="), 0))
        if not _WIDE.search(self._xml) and last_row and 26 * int(last_row[1]) <= max(_FEW_CELLS, len(self._xml)):
            return
        filled = rows = columns = 0
        farthest, reach = b"", 0
        for found in _FILLED_CELL.finditer(self._xml):
            row, column = place_of(found[1], found[2])
            filled, rows, columns = filled + 1, max(rows, row + 1), max(columns, column + 1)
            if (row + 1) * (column + 1) > reach:
                farthest, reach = found[1] + found[2], (row + 1) * (column + 1)
        if rows * columns > max(_FEW_CELLS, filled / _LEAST_FILLED):
            raise DataError(
                f"{source}: the sheet '{self._sheet}' has {filled:,} cells, but spans {rows:,} rows and {columns:,} "
                f"columns. Delete the stray cells far from the table, such as {farthest.decode()}"
            )
        if rows * columns > MAX_CELLS:
            raise DataError(f"{source}: the sheet '{self._sheet}' spans more than the limit of {MAX_CELLS:,} cells")

    def uncomputed_formulas(self) -> dict[Place, str]:
        """Programs that write workbooks leave the values for Excel to work out."""
        if not _HAS_FORMULA.search(self._xml):
            return {}
        found = _UNCOMPUTED.findall(self._xml)
        return {place_of(column, row): "=" + html.unescape(text.decode()) for column, row, text in found}

    def totals_lines(self) -> set[int]:
        """Return the lines, counted from 1, of the totals rows of the sheet's Excel tables."""
        folder, name = posixpath.split(self._path)
        links_path, members = f"{folder}/_rels/{name}.rels", self._archive.namelist()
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

    def padded_cells(self) -> dict[Place, str]:
        """The number format of each cell that shows leading zeros, as 000000 shows 121 as 000121."""
        formats = _padding_styles(self._archive)
        if not formats:
            return {}
        styles = "|".join(map(str, formats)).encode()
        found = re.findall(_CELL + rb"[^>]*\bs=.(%s)\b" % styles, self._xml)
        return {place_of(column, row): formats[int(style)] for column, row, style in found}


def padded(number: int, format: str) -> str:
    parts = _FORMAT_PART.findall(format)
    places = sum(bool(zero) for zero, *_ in parts)
    digits = str(number).zfill(places)
    for_zeros = iter([digits[: len(digits) - places + 1], *digits[len(digits) - places + 1 :]])
    return "".join(next(for_zeros) if zero else "".join(literal) for zero, *literal in parts)


def place_of(letters: bytes, row: bytes) -> Place:
    return int(row) - 1, column_number(letters.decode())


def sheet_paths(archive: zipfile.ZipFile) -> dict[str, str]:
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
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    codes = {found.get("numFmtId"): found.get("formatCode", "") for found in styles.iterfind("{*}numFmts/{*}numFmt")}
    formats = (codes.get(style.get("numFmtId"), "").split(";")[0] for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {at: format for at, format in enumerate(formats) if _pads(format)}


def _pads(format: str) -> bool:
    return not _FORMAT_PART.sub("", format) and sum(bool(zero) for zero, *_ in _FORMAT_PART.findall(format)) > 1
