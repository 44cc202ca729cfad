"""Bringing records into the shape that the rest of zhtk relies on."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any
from unicodedata import normalize

from zhtk.core.errors import DataError, UsageError, listing, plural
from zhtk.core.labels import NO_LABELS_CELL, label_set, listed
from zhtk.core.rows import Record
from zhtk.io.batch import (
    COLUMNS_FIELD,
    LABEL_BEFORE_FIELD,
    SAMPLE_ROWS,
    Batch,
    FieldChoice,
    Needs,
    Problem,
    ReadOptions,
)
from zhtk.io.columns.error_values import blank_error_values
from zhtk.io.columns.fields import choose_fields, first_row, is_indicator
from zhtk.io.columns.joining import as_text, join_in_place
from zhtk.io.columns.label_cells import chosen_labels
from zhtk.io.failure import failure_of
from zhtk.io.left_out import LeftOut, LeftOutCounts
from zhtk.runtime.notes import note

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


def conform_in_place(batch: Batch, options: ReadOptions) -> Batch:
    """With the fields that zhtk owns checked and mended. Rows that fail become problems."""
    choice = batch.choice
    batch = _without_error_values(batch, options)
    join_in_place(batch.records, choice)
    separator = options.label_sep if choice.columns.label_sep is None else choice.columns.label_sep
    if separator:
        _split_labels(batch.records, separator)
    columns = choice.columns._replace(
        label_sep=separator, blank_labels=options.blank_labels or choice.columns.blank_labels
    )
    batch = replace(batch, choice=replace(choice, columns=columns))
    if choice.has_indicator_labels or not _is_regular(batch.records, options):
        good, problems = [], list(batch.problems)
        for position, (line, record) in enumerate(zip(batch.lines, batch.records, strict=True)):
            if failure := failure_of(record, only_zhtks=batch.is_conversation):
                problems.append(Problem(line, failure, upstream=True))
            elif cause := _mend(record, options) or (choice.has_indicator_labels and _number_indicators(record)):
                problems.append(Problem(line, cause))
            else:
                good.append(position)
        batch = replace(batch.only(good), problems=problems)
    if options.blank_labels:
        _read_blank_labels(batch)
    if choice.writes_columns:
        stored = choice.columns.to_field()
        for record in batch.records:
            record[COLUMNS_FIELD] = stored
    return batch


def _without_error_values(batch: Batch, options: ReadOptions) -> Batch:
    """Blank the error values in a table's text and label, and in any label that the command needs."""
    choice, found = batch.choice, {}
    if choice.is_table:
        found[LeftOut.ERROR_TEXT] = blank_error_values(batch, choice.joined.get("text", ("text",)))
    if options.needs.labels or (choice.is_table and _has_label(batch)):
        found[LeftOut.ERROR_LABEL] = blank_error_values(batch, choice.joined.get("label", ("label",)))
    return replace(batch, left_out=batch.left_out | {reason: lines for reason, lines in found.items() if lines})


def _has_label(table: Batch) -> bool:
    return "label" in table.choice.joined or any("label" in record for record in table.records[:1])


def _read_blank_labels(batch: Batch) -> None:
    """Give each blank label the meaning that --blank-labels chose: `[]` for "none of these", or null."""
    columns = batch.choice.columns
    # An empty list is a blank, unless it comes from a cell that says [], or from 0/1 columns that are all 0.
    is_empty_list_blank = not (columns.label_sep or len(columns.label) > 1 or batch.choice.has_indicator_labels)
    error_lines = set(batch.left_out.get(LeftOut.ERROR_LABEL, ()))  # a failed lookup does not say "none of these"
    for line, record in zip(batch.lines, batch.records, strict=True):
        labels = label_set(record.get("label"))
        is_blank = labels is None or (labels == () and is_empty_list_blank)
        awaits_review = LABEL_BEFORE_FIELD in record and not label_set(record[LABEL_BEFORE_FIELD])
        if is_blank and not awaits_review:
            record["label"] = [] if columns.blank_labels == "none" and line not in error_lines else None


def _split_labels(records: list[Record], separator: str) -> None:
    """People type ，and , or ；and ; in one column, so both widths of a mark separate."""
    narrow = normalize("NFKC", separator)
    wide = "".join(chr(ord(mark) + 0xFEE0) if "!" <= mark <= "~" else mark for mark in narrow)
    marks = "|".join(map(re.escape, [separator, narrow, wide]))
    split = re.compile(f"(?<!#)(?:{marks})(?!#)" if narrow == "#" else marks).split  # ## is between levels
    for record in records:
        if isinstance(label := record.get("label"), str):
            parts = [part.strip() for part in split(label) if part.strip()]
            record["label"] = [] if parts == [NO_LABELS_CELL] else parts or ""


def _number_indicators(record: Record) -> str | None:
    label = record.get("label")
    if label in (None, ""):
        return None
    if not isinstance(label, list) or not is_indicator(label):
        return "the first rows' labels are lists with a 0 or 1 for each class, and this one is not"
    record["label"] = [position for position, is_on in enumerate(label) if is_on]
    return None


def renamed(records: list[Record], choice: FieldChoice) -> list[Record]:
    if not choice.renamed:
        return records
    new_name = choice.renamed.get
    return [{new_name(name, name): value for name, value in record.items()} for record in records]


def choose_from(records: list[Record], options: ReadOptions, source: str) -> FieldChoice | None:
    """None if there is nothing to go by."""
    sample = [record for record in records[:SAMPLE_ROWS] if record.keys() != {"_error"}]
    names = [name for name in field_names(sample) if isinstance(name, str)]
    return choose_fields(names, sample, options, source) if names else None


def set_aside(records: list[Record], names: Iterable[str]) -> None:
    """Keep the user's values of fields that zhtk is about to write, in their place, as NAME_orig."""
    present = set().union(*records)
    names = list(names)
    suffix = "_orig"  # the same for them all, so that fields which belong together can still be told
    while any(name + suffix in present for name in names):
        suffix += "_orig"
    moves = {name: name + suffix for name in names if name in present}
    for name, spare in moves.items():
        note(f"the field '{name}' is kept as '{spare}'")
    if not moves:
        return
    for record in records:
        moved = {moves.get(name, name): value for name, value in record.items()}
        record.clear()
        record.update(moved)


def _is_regular(records: list[Record], options: ReadOptions) -> bool:
    """A check of whole columns, several times quicker than one of each row."""
    present = set().union(*records)
    if not all(name in record for name in options.needs.fields if name != "text" for record in records):
        return False
    if "_error" in present or ("_raw" in present and not all("_steps" in record for record in records)):
        return False
    checked = (present & _TYPES.keys() | {"text"}) - (set() if options.needs.labels else {"label"})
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
        record["text"] = as_text(record["text"])
        if not isinstance(record["text"], str):
            return "the text is a list or an object, not a string. Give --text-field a path into it, as in text.0.body"
    elif options.needs.text and "tokens" not in record and "vector" not in record:
        return f"the row has no text, only: {listing(record) or 'no fields'}"
    if missing := [name for name in options.needs.fields if name not in record]:
        return (
            f"the model was trained on {'' if missing == ['text'] else 'your own '}{missing[0]}, and the row has none"
        )
    label = record.get("label")
    if label is not None and hasattr(label, "tolist"):  # NumPy's numbers and arrays
        record["label"] = label = label.tolist()
    if isinstance(label, tuple | set):
        record["label"] = label = list(label)
    if isinstance(label, float) and label != label:
        record["label"] = None
    if options.needs.labels and any(isinstance(part, list | dict) for part in listed(label)):
        record["label"] = chosen_labels(label)
        if any(isinstance(part, list | dict) for part in listed(record["label"])):
            return "the label is an object, a nested list or, in 0/1 columns, another value. See --label-field"
    return None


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
    choice = choose_from(records, options, "the records") or FieldChoice()
    batch = conform_in_place(
        Batch("the records", renamed(records, choice), range(1, len(records) + 1), choice), options
    )
    for problem in batch.problems:
        raise DataError(f"record {problem.line}: {problem.cause}")
    left_out = LeftOutCounts()
    left_out.add(batch.source, batch.left_out)
    left_out.say()
    for name in "text", "label":
        values = [record.get(name) for record in batch.records]
        if _HALF_CHARACTER.search("".join([value for value in values if isinstance(value, str)])):
            for record, value in zip(batch.records, values, strict=True):
                if isinstance(value, str):
                    record[name] = whole_characters(value)
    return batch


def as_records(items: Any) -> list[Record]:
    return as_batch(items, ReadOptions(needs=Needs(passes_columns_on=True))).records


def no_labelled_rows(unlabelled: int, first: list[Record]) -> DataError:
    if not unlabelled:
        return DataError("the input is empty: there are no rows")
    is_uncut = all(name.startswith("_") or name in ("text", "tokens") for name in field_names(first))
    advice = "If it is in the line, give --sep, as in --sep space" if is_uncut else "Name it with --label-field"
    return DataError(f"none of the {plural(unlabelled, 'row')} has a label. {advice}{first_row(first)}")
