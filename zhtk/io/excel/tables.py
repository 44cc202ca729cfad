"""Adds columns to an Excel table (Insert > Table), which lists its columns in an XML file of its own."""

import re
from collections.abc import Collection
from functools import partial

from zhtk.io.excel.cell_ranges import CellRange
from zhtk.io.excel.workbook_parts import (
    PREFIX,
    WorkbookParts,
    edit_tags,
    find_ranges,
    find_tags,
    get_attribute,
    set_attribute,
    widened_tag,
)
from zhtk.runtime.notes import note

Attributes = dict[str, object]


def column_names(table: str) -> list[str]:
    """Return the names of a table's columns, given its XML."""
    return [get_attribute(tag, "name") for tag in find_tags(table, "tableColumn")]


def rename_clashing_columns(table: str, added: Collection[str], renamed: dict[str, str]) -> dict[str, str]:
    """Return a new name for each of a table's columns that differs from a new column only in case, as `Score` does.

    Excel requires the names in a table to differ by more than case.
    """
    names = column_names(table)
    needed = {name.lower() for name in [*added, *renamed.values()]}
    taken = needed | {name.lower() for name in names}
    new_names = {}
    for name in names:
        if name.lower() in needed and name not in renamed:
            new_name = name
            while new_name.lower() in taken:
                new_name += "_orig"
            taken.add(new_name.lower())
            new_names[name] = new_name
            note(f"the column '{name}' is kept as '{new_name}', as the names in an Excel table ignore case")
    return new_names


def add_table_columns(parts: WorkbookParts, path: str, names: list[str]) -> CellRange:
    """Add columns at the right of the table at `path`, and return its new range."""
    table = parts[path]
    first_id = _last_id(table, "tableColumn") + 1
    columns: list[Attributes] = [{"id": number, "name": name} for number, name in enumerate(names, first_id)]
    for query in parts.linked(path, "queryTable"):
        parts[query] = _with_query_fields(parts[query], columns)
    cells = find_ranges(table, "table")[0]
    cells = cells.widened_to(cells.right + len(names))
    table = _with_entries(table, "tableColumn", columns)
    parts[path] = edit_tags(table, "table|autoFilter|sortState", partial(widened_tag, cells))
    return cells


def _with_query_fields(query: str, columns: list[Attributes]) -> str:
    """Return the query that fills a table, with a field for each new column. The columns get their field's id."""
    if not find_tags(query, "queryTableField"):
        return query
    refresh = find_tags(query, "queryTableRefresh")[0]
    first_id = max(int(get_attribute(refresh, "nextId") or 1), _last_id(query, "queryTableField") + 1)
    fields: list[Attributes] = []
    for number, column in enumerate(columns, first_id):
        fields.append({"id": number, "dataBound": 0, "tableColumnId": column["id"]})
        column.update(uniqueName=column["id"], queryTableFieldId=number)
    unbound = int(get_attribute(refresh, "unboundColumnsRight") or 0) + len(columns)
    edited = set_attribute(set_attribute(refresh, "nextId", first_id + len(columns)), "unboundColumnsRight", unbound)
    return _with_entries(query.replace(refresh, edited), "queryTableField", fields)


def _last_id(xml: str, name: str) -> int:
    return max(int(get_attribute(tag, "id")) for tag in find_tags(xml, name))


def _with_entries(xml: str, name: str, entries: list[Attributes]) -> str:
    """Return the XML with more elements at the end of a list such as <tableColumns>, and with its count updated."""
    end = re.search(rf"</({PREFIX}){name}s>", xml)
    assert end  # the list is never empty
    tags = []
    for attributes in entries:
        tag = f"<{end[1]}{name}/>"
        for attribute, value in attributes.items():
            tag = set_attribute(tag, attribute, value)
        tags.append(tag)
    xml = xml.replace(end[0], "".join(tags) + end[0])
    count = len(find_tags(xml, name))
    return edit_tags(xml, f"{name}s", lambda tag: set_attribute(tag, "count", count))


def header_cells(table: str, changed: Collection[str]) -> dict[int, dict[int, str]]:
    """Return what to write, by line and column, so that a table's header agrees with its list of columns."""
    if get_attribute(find_tags(table, "table")[0], "headerRowCount") == "0":
        return {}
    cells = find_ranges(table, "table")[0]
    names = enumerate(column_names(table), cells.left)
    return {cells.top: {column: name for column, name in names if name in changed}}
