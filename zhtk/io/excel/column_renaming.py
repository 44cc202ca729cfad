"""Updates the formulas and pivot tables that refer to a column by name, when its header is renamed."""

import re
from functools import partial

from zhtk.io.excel.cell_ranges import CellRange
from zhtk.io.excel.formulas import IN_BRACKETS, TOKEN, edit_formulas, refers_to_sheet
from zhtk.io.excel.workbook_parts import WORKBOOK, WorkbookParts, edit_tags, find_tags, get_attribute, set_attribute

_COLUMN_IN_BRACKETS = re.compile(rf"(\[@?)({IN_BRACKETS}+)\]")
_FINDS_BY_HEADER = re.compile(
    r"\b(?:X?MATCH|[HX]LOOKUP|D(?:SUM|AVERAGE|COUNTA?|MAX|MIN|GET|PRODUCT|STDEVP?|VARP?))\(", re.IGNORECASE
)


def follow_renamed_columns(
    parts: WorkbookParts, sheet: str, header: CellRange, table_path: str | None, new_names: dict[str, str]
) -> None:
    """Update every reference to the renamed columns. `table_path` is the columns' Excel table, if any."""
    new_names = {old.lower(): new for old, new in new_names.items()}  # Excel ignores case
    rename_tag = partial(_renamed_tag, new_names)
    table = None
    if table_path:
        table = get_attribute(find_tags(parts[table_path], "table")[0], "displayName").lower()
        parts[table_path] = edit_tags(parts[table_path], "tableColumn", rename_tag)
    caches = [
        cache
        for cache in parts.linked(WORKBOOK, "pivotCacheDefinition")
        if any(_is_source(tag, sheet, header, table) for tag in find_tags(parts[cache], "worksheetSource"))
    ]
    for cache in caches:
        parts[cache] = edit_tags(parts[cache], "cacheField", rename_tag)

    def rename(formula: str, formula_sheet: str) -> str:
        if not any(old in formula.lower() for old in new_names):
            return formula

        def is_in_table(token: re.Match[str]) -> bool:
            if not table or not token["columns"]:
                return False
            return token["table"].lower() == table or (not token["table"] and formula_sheet == sheet)

        def may_contain_header(token: re.Match[str]) -> bool:
            if refers_to_sheet(token, sheet, formula_sheet):
                return CellRange.parse(token["cells"]).overlaps(header)
            return is_in_table(token)

        # In MATCH("score", 1:1, 0) the string is a column's name. In IF(A2="score", ...) it is not.
        strings_are_names = bool(_FINDS_BY_HEADER.search(formula)) and any(
            map(may_contain_header, TOKEN.finditer(formula))
        )
        if caches and "GETPIVOTDATA(" in formula.upper():
            strings_are_names = True

        def rename_token(token: re.Match[str]) -> str:
            if is_in_table(token):
                return token["table"] + _COLUMN_IN_BRACKETS.sub(partial(_renamed_column, new_names), token["columns"])
            if string := token["string"]:
                if strings_are_names and string.lower() in new_names:
                    return f'"{new_names[string.lower()]}"'
                if "INDIRECT(" in formula.upper():  # its string is a reference
                    return f'"{rename(string, formula_sheet)}"'
            return token[0]

        return TOKEN.sub(rename_token, formula)

    edit_formulas(parts, rename)


def _is_source(tag: str, sheet: str, header: CellRange, table: str | None) -> bool:
    """Return whether a pivot table's source is the table with that header."""
    if get_attribute(tag, "sheet") == sheet and get_attribute(tag, "ref"):
        return CellRange.parse(get_attribute(tag, "ref")).overlaps(header)
    return get_attribute(tag, "name").lower() == table


def _renamed_tag(new_names: dict[str, str], tag: str) -> str:
    new_name = new_names.get(get_attribute(tag, "name").lower())
    return set_attribute(tag, "name", new_name) if new_name else tag


def _renamed_column(new_names: dict[str, str], match: re.Match[str]) -> str:
    return f"{match[1]}{new_names.get(match[2].lower(), match[2])}]"
