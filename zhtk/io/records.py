"""Bringing records into the shape that the rest of zhtk relies on."""

import os
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any
from unicodedata import normalize

from zhtk.errors import DataError, UsageError, listing
from zhtk.io.batch import Batch, Problem, ReadOptions
from zhtk.io.fields import choose_fields, spare_name
from zhtk.labels import listed
from zhtk.notes import note
from zhtk.rows import Record

SAMPLE_ROWS = 1000
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")
_TYPES: dict[str, set[type]] = {
    "text": {str},
    "_raw": {str},
    "_steps": {str},
    "tokens": {list},
    "heads": set(),  # always checked row by row
    "vector": {list, dict},
    "label": {str, int},
}


def field_names(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(chain.from_iterable(records)))


def conform(batch: Batch, options: ReadOptions) -> None:
    """Rename and check the fields that zhtk owns. Rows that fail move to the batch's problems."""
    if options.label_sep:
        _split_labels(batch, options.label_sep)
    if _is_regular(batch.records, options):
        return
    good = []
    for position, record in enumerate(batch.records):
        if isinstance(record.get("_error"), str):
            batch.problems.append(Problem(batch.lines[position], record["_error"], upstream=True))
        elif cause := _mend(record, options):
            batch.problems.append(Problem(batch.lines[position], cause))
        else:
            good.append(position)
    batch.keep(good)


def _split_labels(batch: Batch, separator: str) -> None:
    """People type ，and , or ；and ; in one column, so both widths of a mark separate."""
    narrow = normalize("NFKC", separator)
    wide = "".join(chr(ord(mark) + 0xFEE0) if "!" <= mark <= "~" else mark for mark in narrow)
    split = re.compile("|".join(map(re.escape, [separator, narrow, wide]))).split
    batch.label_sep = separator
    for record in batch.records:
        if isinstance(label := record.get("label"), str):
            record["label"] = [part.strip() for part in split(label) if part.strip()]


def rename(records: list[Record], renamed: dict[str, str]) -> list[Record]:
    if not renamed:
        return records
    for name in renamed.keys() & {"text", "label"}:
        note(f"the field '{name}' is kept as '{renamed[name]}'")
    new_name = renamed.get
    return [{new_name(name, name): value for name, value in record.items()} for record in records]


def set_aside(records: list[Record], names: Iterable[str]) -> None:
    """Keep the user's values of fields that zhtk is about to write, in their place, as NAME_orig."""
    present = set().union(*records)
    moves = {name: spare_name(name, present) for name in names if name in present}
    for name, spare in moves.items():
        note(f"the field '{name}' is kept as '{spare}'")
    for record in records if moves else ():
        moved = {moves.get(name, name): value for name, value in record.items()}
        record.clear()
        record.update(moved)


def _is_regular(records: list[Record], options: ReadOptions) -> bool:
    """A check of whole columns, several times quicker than one of each row."""
    present = set().union(*records)
    if "_error" in present or ("_raw" in present and not all("_steps" in record for record in records)):
        return False
    checked = (present & _TYPES.keys() | {"text"}) - (set() if options.needs_labels else {"label"})
    for name in checked:
        blank = "" if name in ("_raw", "label") else None
        if not {type(record.get(name, blank)) for record in records} <= _TYPES[name]:
            return False
    return "tokens" not in present or _are_strings(chain.from_iterable([r["tokens"] for r in records]))


def _are_strings(values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {str}


def _mend(record: Record, options: ReadOptions) -> str | None:
    """Fix what has one plain meaning. Returns the cause if the row cannot be used."""
    for name in ("tokens", "vector", "_raw", "_steps"):
        is_foreign = name == "_raw" and "_steps" not in record
        if name in record and (is_foreign or type(record[name]) not in _TYPES[name]):
            set_aside([record], [name])
    if not _are_strings(record.get("tokens", ())):
        return "'tokens' must be a list of strings"
    if isinstance(heads := record.get("heads"), list) and "tokens" in record:
        if len(heads) != len(record["tokens"]) or not all(
            type(head) is int and 0 <= head < len(heads) for head in heads
        ):
            return "'heads' must hold, for each token, the index of its head, counted from 0"
    elif "heads" in record:
        set_aside([record], ["heads"])
    if "text" in record:
        if isinstance(record["text"], list | tuple | dict):
            return "the text is a list or an object, not a string. Give the right field with --text-field"
        record["text"] = as_text(record["text"])
    elif options.needs_text and "tokens" not in record and "vector" not in record:
        return f"the row has no text, only: {listing(record) or 'no fields'}"
    label = record.get("label")
    if label is not None and hasattr(label, "tolist"):  # NumPy's numbers and arrays
        record["label"] = label = label.tolist()
    if isinstance(label, tuple | set):
        record["label"] = label = list(label)
    if isinstance(label, float) and label != label:
        record["label"] = None
    if options.needs_labels and any(isinstance(part, list | dict) for part in listed(label)):
        return "the label is an object or a nested list. Give a string, a number, or a list of those"
    return None


def as_text(value: Any) -> str:
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def whole_characters(text: str) -> str:
    """Replace the half emoji that exports leave when they cut a text short."""
    mended = _HALF_CHARACTER.sub("\ufffd", text)
    if mended != text:
        note("half a character, as when an export cuts an emoji, was replaced by U+FFFD")
    return mended


def as_batch(items: Any, options: ReadOptions) -> Batch:
    """Copies of the texts or records that a Python caller passes, in the reader's shape."""
    if isinstance(items, str | os.PathLike):
        raise UsageError("give a list of records, not a path. zhtk.read(path) reads a file")
    if hasattr(items, "columns"):  # iterating a data frame gives its column names
        items = items.to_dict("records")
    records = [dict(item) if isinstance(item, dict) else {"text": item} for item in items]
    names = [name for name in field_names(records[:SAMPLE_ROWS]) if isinstance(name, str)]
    renamed = {} if names == ["text"] else choose_fields(names, options, "the records", fixed=False)
    batch = Batch("the records", rename(records, renamed), range(1, len(records) + 1), renamed)
    conform(batch, options)
    for problem in batch.problems:
        raise DataError(f"record {problem.line}: {problem.cause}")
    for record in batch.records:
        for name in "text", "label":
            if isinstance(record.get(name), str):
                record[name] = whole_characters(record[name])
    return batch


def as_records(items: Any) -> list[Record]:
    return as_batch(items, ReadOptions()).records
