"""A copy of the user's workbook, with new cells beside the rows.

The sheets' XML is edited where it stands. A library that loads and saves a workbook drops what it has no model of:
charts, pictures, and the stored values of formulas.
"""

import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from html import escape
from typing import Any, BinaryIO

from xlsxwriter.utility import xl_col_to_name

from zhtk.core.errors import DataError
from zhtk.io.batch import Sheet
from zhtk.io.new_workbook import EXCEL_COLUMNS, check_fits_a_cell, width_of
from zhtk.io.sheet_markup import place_of, sheet_paths

_ROW = re.compile(rb"<((?:\w+:)?)row\b([^>]*?)(?:/>|>(.*?)</\1row>)", re.DOTALL)
_CELL = re.compile(rb"<((?:\w+:)?)c\b([^>]*?)(?:/>|>.*?</\1c>)", re.DOTALL)
_LINE = re.compile(rb"\br=.(\d+)")
_LETTERS = re.compile(rb"\br=.([A-Z]+)")
_STYLE = re.compile(rb" s=.\d+.")
_SPANS = re.compile(rb" spans=.[\d: ]*.")
_RANGE = re.compile(rb"(<(?:\w+:)?(dimension|autoFilter|table)\b[^>]*?\bref=.)([A-Z]+)(\d+):([A-Z]+)(\d+)")
_COLUMN_END = re.compile(rb"<(?:\w+:)?col\b[^>]*\bmax=.(\d+)")
_TABLE_LINK = re.compile(rb"Target=.([^\"']*tables/[^\"']*)")
_NOT_IN_XML = re.compile(r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9a-fA-F]{4}_)")


@dataclass
class Extension:
    """What one sheet gains."""

    sheet: Sheet
    names: list[str]  # of the new columns
    renamed: dict[int, tuple[str, str]]  # columns of the user's whose name a new one takes, with the old and the new
    rows: dict[int, list[Any]] = field(default_factory=dict)  # by line

    @property
    def last_letters(self) -> bytes:
        return str(xl_col_to_name(self.sheet.free_column + len(self.names) - 1)).encode()


def write_extended(file: BinaryIO, original: str, extensions: list[Extension]) -> None:
    with zipfile.ZipFile(original) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        paths, edited = sheet_paths(source), {}
        for extension in extensions:
            if extension.sheet.free_column + len(extension.names) > EXCEL_COLUMNS:
                raise DataError(f"the sheet '{extension.sheet.name}' has no room for more columns. Write a .csv")
            path = paths[extension.sheet.name]
            edited[path] = _extended_sheet(source.read(path), extension)
            edited |= {table: _extended_table(source.read(table), extension) for table in _tables_of(source, path)}
        for name in dict.fromkeys(source.namelist()):
            copy.writestr(name, edited.get(name) or source.read(name))


def _extended_sheet(xml: bytes, extension: Extension) -> bytes:
    sheet, line = extension.sheet, 0

    def extend(row: re.Match[bytes]) -> bytes:
        nonlocal line
        prefix, attributes, cells = row[1], row[2], row[3] or b""
        line = int(number[1]) if (number := _LINE.search(attributes)) else line + 1
        if line == sheet.header_line:
            values = dict(enumerate(extension.names, sheet.free_column))
            values |= {column: new for column, (_, new) in extension.renamed.items()}
        elif line in extension.rows:
            values = dict(enumerate(extension.rows[line], sheet.free_column))
        else:
            return row[0]
        cells = _with_cells(cells, values, line, prefix, is_header=line == sheet.header_line)
        return b"<%srow%s>%s</%srow>" % (prefix, _SPANS.sub(b"", attributes), cells, prefix)

    start = re.search(rb"<((?:\w+:)?)sheetData\b", xml)
    end = xml.rfind(b"sheetData>")
    assert start  # the sheet was read from it
    before, rows, after = xml[: start.start()], xml[start.start() : end], xml[end:]
    before = _with_widths(_widened(before, extension), start[1], extension)
    return before + _ROW.sub(extend, rows) + _widened(after, extension)


def _with_cells(xml: bytes, values: dict[int, Any], line: int, prefix: bytes, is_header: bool) -> bytes:
    cells, column = {}, -1
    for cell in _CELL.finditer(xml):
        column = place_of(letters[1], b"1")[1] if (letters := _LETTERS.search(cell[2])) else column + 1
        cells[column] = cell[0]
    for column, value in values.items():
        model = cells[max((at for at in cells if at <= column), default=min(cells))] if is_header and cells else b""
        style = _STYLE.search(model.partition(b">")[0])
        if value is not None and value != "":
            cells[column] = _cell(value, line, column, prefix.decode(), style[0].decode() if style else "")
    return b"".join(cells[column] for column in sorted(cells))


def _cell(value: Any, line: int, column: int, prefix: str, style: str) -> bytes:
    start = f'<{prefix}c r="{xl_col_to_name(column)}{line}"{style}'
    if type(value) is float or (type(value) is int and abs(value) < 10**15):
        return f"{start}><{prefix}v>{value}</{prefix}v></{prefix}c>".encode()
    text = str(value)
    check_fits_a_cell(text, line)
    text = escape(_NOT_IN_XML.sub(lambda mark: f"_x{ord(mark[0]):04X}_", text), quote=False)
    inner = f'<{prefix}is><{prefix}t xml:space="preserve">{text}</{prefix}t></{prefix}is>'
    return f'{start} t="inlineStr">{inner}</{prefix}c>'.encode()


def _widened(xml: bytes, extension: Extension) -> bytes:
    """A filter that left the new columns out would sort the rows away from their predictions."""

    def widen(found: re.Match[bytes]) -> bytes:
        last = place_of(found[5], found[6])[1]
        is_table = int(found[4]) == extension.sheet.header_line and last + 1 == extension.sheet.free_column
        is_too_narrow = found[2] == b"dimension" and last < extension.sheet.free_column + len(extension.names)
        letters = extension.last_letters if is_table or is_too_narrow else found[5]
        return b"%s%s%s:%s%s" % (found[1], found[3], found[4], letters, found[6])

    return _RANGE.sub(widen, xml)


def _with_widths(xml: bytes, prefix: bytes, extension: Extension) -> bytes:
    """Unless the user has set those columns' widths."""
    first = extension.sheet.free_column + 1
    if any(int(end) >= first for end in _COLUMN_END.findall(xml)):
        return xml
    sample = [extension.names, *list(extension.rows.values())[:100]]
    widths = enumerate((max(width_of(cell or "") for cell in column) for column in zip(*sample, strict=True)), first)
    columns = b"".join(
        b'<%scol min="%d" max="%d" width="%d" customWidth="1"/>' % (prefix, at, at, w) for at, w in widths
    )
    close = b"</%scols>" % prefix
    xml = xml.replace(b"<%scols/>" % prefix, b"")
    return xml.replace(close, columns + close) if close in xml else b"%s<%scols>%s%s" % (xml, prefix, columns, close)


def _tables_of(archive: zipfile.ZipFile, sheet_path: str) -> list[str]:
    folder, name = posixpath.split(sheet_path)
    links = f"{folder}/_rels/{name}.rels"
    targets = _TABLE_LINK.findall(archive.read(links)) if links in archive.namelist() else []
    paths = (posixpath.normpath(posixpath.join("/", folder, target.decode()))[1:] for target in targets)
    return [path for path in paths if path in archive.namelist()]


def _extended_table(xml: bytes, extension: Extension) -> bytes:
    """An Excel table lists its columns, and their names must be those in its header's cells."""
    for old, new in extension.renamed.values():
        xml = re.sub(rb'(tableColumn\b[^>]*\bname=")%s"' % old.encode(), rb'\g<1>%s"' % new.encode(), xml)
    widened = _widened(xml, extension)
    close = re.search(rb"</((?:\w+:)?)tableColumns>", xml)
    if widened == xml or not close:
        return xml
    ids = list(map(int, re.findall(rb"tableColumn\b[^>]*?\bid=.(\d+)", xml)))
    added = enumerate((escape(name).encode() for name in extension.names), max(ids) + 1)
    columns = b"".join(b'<%stableColumn id="%d" name="%s"/>' % (close[1], at, name) for at, name in added)
    widened = re.sub(rb"(tableColumns count=.)\d+", rb"\g<1>%d" % (len(ids) + len(extension.names)), widened)
    return widened.replace(close[0], columns + close[0])
