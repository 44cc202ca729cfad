"""Records as tables for people: in the user's own columns, with lists spread out or joined."""

import pickle
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

from zhtk.core.labels import NO_LABELS_CELL, shown
from zhtk.core.rows import Record
from zhtk.io.batch import COLUMNS_FIELD, LABEL_BEFORE_FIELD, PART_FIELD, Batch, Sheet
from zhtk.io.columns.fields import is_found_again
from zhtk.io.files.spool import Spool
from zhtk.io.formats.jsonl import dumps
from zhtk.io.records import field_names, set_aside
from zhtk.runtime.notes import note

if TYPE_CHECKING:
    from zhtk.io.excel.workbook_copy import Extension

_TAKEN_NAMES = ("text", "label", "text_orig", "label_orig")
_REMARK = re.compile(r"column\d+")
_SET_ASIDE = re.compile(r"(.+?)(?:_orig)+")


class TablePart(NamedTuple):
    """One batch."""

    header: dict[str, str]  # zhtk's name of each column, and the one that it is shown by
    rows: list[list[Any]]
    lines: Sequence[int]
    source: str
    sheet: Sheet | None
    text_column: int  # in the sheet


def pack_table(batch: Batch, is_for_training: bool) -> bytes:
    records = _with_top_spread_out(batch.records)
    header = _header(batch, field_names(records), is_for_training)
    rows = [[_cell(record.get(name)) for name in header] for record in records]
    _join_labels(rows, records, list(header), batch.choice.columns.label_sep)
    return pickle.dumps(TablePart(header, rows, batch.lines, batch.source, batch.sheet, _text_column(batch)))


def _text_column(batch: Batch) -> int:
    """Return the column of the batch's sheet that holds the text, or its last part."""
    if not batch.sheet:
        return 0
    names = batch.choice.joined.get("text", ("text",))
    positions = [position for position, name in enumerate(batch.sheet.fields) if name in names]
    return batch.sheet.first_column + max(positions, default=0)


def _header(batch: Batch, names: list[str], is_for_training: bool) -> dict[str, str]:
    columns = batch.choice.columns
    own = {ours: theirs for theirs, ours in batch.choice.renamed.items() if ours in _TAKEN_NAMES}
    for role, parts in ("text", columns.text), ("label", columns.label):
        is_made_again = len(parts) > 1 and set(parts) <= set(names)
        if is_made_again and (role == "label" or "_steps" not in names):
            names = [name for name in names if name != role]
        elif len(parts) == 1 and parts[0] not in names:
            own[role] = parts[0]
        elif len(parts) > 1:
            own.pop(f"{role}_orig", None)
    header = {name: own.get(name, name) for name in names}
    is_plain = (
        is_found_again(columns, list(header.values())) and columns.label_sep is None and columns.blank_labels is None
    )
    if not columns.are_usual and (is_plain or not (is_for_training or "_steps" in names)):
        header.pop(COLUMNS_FIELD, None)
    return header


def _with_top_spread_out(records: list[Record]) -> list[Record]:
    """As `top1`, `top1_score`, `top2` and so on."""
    tops = [record.get("top") for record in records]
    if not all(isinstance(top, list) and all(map(_is_entry, top)) for top in tops):
        return records
    names = [
        f"top{rank + 1}{end}"
        for rank in range(max((len(top or ()) for top in tops), default=0))
        for end in ("", "_score")
    ]
    spread = [{name: value for name, value in record.items() if name != "top"} for record in records]
    set_aside(spread, names)
    for record, top in zip(spread, tops, strict=True):
        values = [value for entry in top or () for value in (entry["label"], entry["score"])]
        record.update(zip(names, chain(values, [None] * len(names)), strict=False))
    return spread


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and value.keys() == {"label", "score"}


def _join_labels(rows: list[list[Any]], records: list[Record], names: list[str], separator: str | None) -> None:
    """Several labels go in one cell as a person would type them, and as --label-sep reads them."""
    for column, name in enumerate(names):
        if name not in ("label", "pred", LABEL_BEFORE_FIELD) and not (name == "score" and "pred" in names):
            continue
        for row, record in zip(rows, records, strict=True):
            if isinstance(value := record.get(name), list):
                row[column] = shown(value, separator or ";") if value or name != "label" else NO_LABELS_CELL


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return dumps(value).decode()
    return None if isinstance(value, float) and value - value != 0 else value


class WholeTable:
    """The last row may bring a new column, so the rows wait here until the header is known."""

    def __init__(self, spool: Spool[TablePart], packed: Iterable[bytes], edit_name: Callable[[str], str]) -> None:
        self._spool, self._edit_name = spool, edit_name
        self.header: dict[str, str] = {}
        self._origins: set[tuple[str, bool]] = set()
        for content in packed:
            part: TablePart = pickle.loads(content)
            self.header |= {name: shown for name, shown in part.header.items() if name not in self.header}
            self._origins.add((part.source, part.sheet is not None))
            spool.add(content)

    def _parts(self) -> Iterator[TablePart]:
        """Each with all of the columns."""
        for part in self._spool:
            if list(part.header) != list(self.header):
                rows = [list(map(dict(zip(part.header, row, strict=True)).get, self.header)) for row in part.rows]
                part = part._replace(rows=rows)
            yield part

    def _shown_names(self) -> list[str]:
        return [self._edit_name(name) for name in self.header.values()]

    def rows(self) -> Iterator[list[Any]]:
        yield from [self._shown_names()] if self.header else []
        for part in self._parts():
            yield from part.rows

    def write_workbook(self, file: BinaryIO, only_adds_fields: bool, choices: Mapping[str, Sequence[Any]]) -> None:
        """Rows from one workbook return to their sheets and, where they have only gained fields, to a copy of it."""
        from zhtk.io.excel.new_workbook import write_workbook

        source, is_workbook = next(iter(self._origins)) if len(self._origins) == 1 else ("", False)
        if is_workbook and only_adds_fields:
            from zhtk.io.excel.workbook_copy import write_extended

            if write_extended(file, source, self._extensions()):
                return
            note(
                f"{source}: only the rows that were read are written. For a copy of the whole workbook, "
                "give the name of its file, not compressed"
            )
        groups = groupby(self._parts(), lambda part: part.sheet.name if is_workbook and part.sheet else None)
        sheets = (
            (name and self._edit_name(name), (row for part in parts for row in part.rows)) for name, parts in groups
        )
        write_workbook(file, self._shown_names(), sheets, choices)

    def _extensions(self) -> list["Extension"]:
        """Return what each sheet gains: the fields that were added to its rows, and new names for its own."""
        from zhtk.io.excel.workbook_copy import Extension

        fields_of: dict[Sheet, set[str]] = {}
        text_columns: dict[Sheet, int] = {}
        for part in self._spool:
            if part.sheet and part.rows:
                fields_of.setdefault(part.sheet, set()).update(part.header)
                text_columns[part.sheet] = part.text_column
        renamed = {sheet: _fields_set_aside(sheet, fields) for sheet, fields in fields_of.items()}
        own = {sheet: {renamed[sheet].get(name, name) for name in sheet.fields} for sheet in fields_of}
        # Every sheet gets the same columns, even if only one of them has a `reason` to put there.
        added = {name for sheet in own for name in fields_of[sheet] - own[sheet] if not _REMARK.fullmatch(name)}
        added -= {COLUMNS_FIELD, PART_FIELD}

        extensions = {}
        for sheet in fields_of:
            names = [name for name in self.header if name in added and name not in own[sheet]]
            extensions[sheet] = Extension(sheet, text_columns[sheet], names, renamed[sheet])
        for part in self._spool:
            if part.sheet and part.rows:
                extension = extensions[part.sheet]
                for line, row in zip(part.lines, part.rows, strict=True):
                    cells = dict(zip(part.header, row, strict=True))
                    extension.rows[line] = [cells.get(name) for name in extension.names]
        return list(extensions.values())


def _fields_set_aside(sheet: Sheet, fields: set[str]) -> dict[str, str]:
    """Return the new name of each of a sheet's columns that `set_aside` renamed, given the fields of its rows."""
    renamed = {}
    for name in fields.difference(sheet.fields):
        found = _SET_ASIDE.fullmatch(name)
        if found and found[1] in sheet.fields:
            renamed[found[1]] = name
    return renamed
