"""Finds a workbook's formulas, and rewrites their references."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from zhtk.io.excel.cell_ranges import EXCEL_COLUMNS, EXCEL_ROWS, CellRange, column_letters, column_number
from zhtk.io.excel.workbook_parts import WORKBOOK, WorkbookParts, edit_tags, edit_texts, get_attribute, set_attribute

_NAME = r"""[^\s!'"()\[\]{}+\-*/^&=<>,;:%$#@]"""
_SHEET = rf"(?:'(?:[^']|'')+'|(?:\[\d+\])?{_NAME}+(?::{_NAME}+)?)!"
_COLUMN, _ROW = r"\$?[A-Za-z]{1,3}", r"\$?\d+"
IN_BRACKETS = r"(?:'.|[^\[\]'])"  # within a table's brackets, ' escapes the next character
TOKEN = re.compile(
    rf"""
    "(?P<string>(?:[^"]|"")*)"
    | (?P<sheet>{_SHEET})?
      (?P<cells>{_COLUMN}{_ROW}(?::{_COLUMN}{_ROW})?|{_COLUMN}:{_COLUMN}|{_ROW}:{_ROW})(?!{_NAME}|[(\[!])
    | (?P<sheet_of_name>{_SHEET})
    | (?P<table>{_NAME}*)(?P<columns>\[(?:{IN_BRACKETS}|\[{IN_BRACKETS}*\])*\])
    | {_NAME}+
    """,
    re.VERBOSE,
)
_COLUMN_OR_ROW = re.compile(r"(?P<fixed>\$?)(?:(?P<column>[A-Za-z]+)|(?P<row>\d+))")
_FORMULA_ELEMENTS = "f|formula[12]?|definedName|calculatedColumnFormula|totalsRowFormula|FmlaLink|FmlaRange"
_FORMULA_ATTRIBUTES = "location", "fmlaLink", "fmlaRange"

# A function that takes a formula and the name of the formula's sheet. The name is empty for charts and defined names.
FormulaEdit = Callable[[str, str], str]


def edit_formulas(parts: WorkbookParts, edit: FormulaEdit) -> None:
    """Apply `edit` to every formula: in cells, rules, links, tables, charts and defined names."""
    for path, sheet in _parts_with_formulas(parts):
        edit_here = partial(_edit_on_sheet, edit, sheet)
        xml = edit_texts(parts[path], _FORMULA_ELEMENTS, edit_here)
        parts[path] = edit_tags(xml, "hyperlink|formControlPr", partial(_edit_attributes, edit_here))


def _edit_on_sheet(edit: FormulaEdit, sheet: str, formula: str) -> str:
    return edit(formula, sheet)


def _edit_attributes(edit: Callable[[str], str], tag: str) -> str:
    if get_attribute(tag, r"\w+:id"):  # a link into another file
        return tag
    for name in _FORMULA_ATTRIBUTES:
        if formula := get_attribute(tag, name):
            tag = set_attribute(tag, name, edit(formula))
    return tag


def _parts_with_formulas(parts: WorkbookParts) -> Iterator[tuple[str, str]]:
    yield WORKBOOK, ""
    for sheet, path in parts.sheets.items():
        yield path, sheet
        for linked in parts.linked(path, "table", "vmlDrawing", "ctrlProp"):
            yield linked, sheet
        for drawing in parts.linked(path, "drawing"):
            for chart in parts.linked(drawing, "chart", "chartEx"):
                yield chart, ""


def refers_to_sheet(token: re.Match[str], sheet: str, formula_sheet: str) -> bool:
    """Return whether a token of a formula on `formula_sheet` is a cell or a range of `sheet`."""
    if not _is_range(token):
        return False
    name = _sheet_name(token["sheet"]) if token["sheet"] else formula_sheet
    return name.lower() == sheet.lower()


def _sheet_name(prefix: str) -> str:
    """Return the name in the start of a reference, such as `Sheet1!` or `'May''s rows'!`."""
    name = prefix.removesuffix("!")
    return name[1:-1].replace("''", "'") if name.startswith("'") else name


def with_sheets_renamed(formula: str, new_names: dict[str, str]) -> str:
    """Return the formula with the new name of each sheet that it refers to."""
    new_names = {old.lower(): new for old, new in new_names.items()}

    def rename(token: re.Match[str]) -> str:
        prefix = token["sheet"] or token["sheet_of_name"]
        if not prefix or _sheet_name(prefix).lower() not in new_names:
            return token[0]
        quoted = new_names[_sheet_name(prefix).lower()].replace("'", "''")
        return f"'{quoted}'!{token[0].removeprefix(prefix)}"

    return TOKEN.sub(rename, formula)


def _is_range(token: re.Match[str]) -> bool:
    """Return whether a token is a cell or a range. ZZZ1 is beyond the last column, so it is a name."""
    return bool(token["cells"]) and CellRange.parse(token["cells"]).right < EXCEL_COLUMNS


def edit_ranges(formula: str, formula_sheet: str, sheet: str, edit: Callable[[str], str]) -> str:
    """Return the formula with `edit` applied to each of its references to cells of `sheet`."""

    def edit_token(token: re.Match[str]) -> str:
        if not refers_to_sheet(token, sheet, formula_sheet):
            return token[0]
        return (token["sheet"] or "") + edit(token["cells"])

    return TOKEN.sub(edit_token, formula)


def shift_for_insertion(cells: str, before_column: int, count: int) -> str:
    """Return references such as `A1:$F$6 H2`, updated after `count` columns are inserted at `before_column`."""

    def shift(match: re.Match[str]) -> str:
        if not match["column"] or column_number(match["column"]) < before_column:
            return match[0]
        return match["fixed"] + column_letters(min(column_number(match["column"]) + count, EXCEL_COLUMNS - 1))

    return _COLUMN_OR_ROW.sub(shift, cells)


def copy_formula(formula: str, rows: int, columns: int) -> str:
    """Return the formula as Excel would rewrite it when it is copied `rows` down and `columns` to the right."""

    def shift(match: re.Match[str]) -> str:
        if match["fixed"]:
            return match[0]
        if match["column"]:
            return column_letters((column_number(match["column"]) + columns) % EXCEL_COLUMNS)
        return str((int(match["row"]) - 1 + rows) % EXCEL_ROWS + 1)

    def shift_token(token: re.Match[str]) -> str:
        if not _is_range(token):
            return token[0]
        return (token["sheet"] or "") + _COLUMN_OR_ROW.sub(shift, token["cells"])

    return TOKEN.sub(shift_token, formula)
