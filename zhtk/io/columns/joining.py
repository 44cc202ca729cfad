"""A text or a label that is made from several fields, or from one deep in a record."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from zhtk.core.hierarchy import LEVEL_MARK
from zhtk.core.labels import class_name
from zhtk.core.rows import Record
from zhtk.io.batch import FieldChoice, Names

_FLAGS = {"1": True, "true": True, "0": False, "false": False}
_LEAST_FLAGS = 0.9


def value_at(record: Record, path: str) -> Any:
    """Of a field, or at a dotted path such as `messages.0.content`. None where there is none."""
    if path in record or "." not in path:
        return record.get(path)
    value: Any = record
    for step in path.split("."):
        if isinstance(value, list) and step.removeprefix("-").isdecimal() and -len(value) <= int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


def as_text(value: Any) -> Any:
    """A string, unless the value is an object or holds one. A list of words is joined."""
    if value is None or value != value:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | tuple) and all(isinstance(word, str) for word in value):
        return "".join(f" {word} " if word.isascii() else word for word in value).replace("  ", " ").strip()
    if isinstance(value, list | tuple | dict):
        return value
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def holds_flags(name: str, sample: Sequence[Record]) -> bool:
    """A few other values are bad rows, and no reason to lose the column's class."""
    values = list(filter(None, (_spelt(value_at(record, name)) for record in sample)))
    return bool(values) and sum(value in _FLAGS for value in values) >= _LEAST_FLAGS * len(values)


def join_in_place(records: list[Record], choice: FieldChoice) -> None:
    if names := choice.joined.get("text"):
        for record in records:
            if any(name in record or value_at(record, name) is not None for name in names):
                record["text"] = _text([as_text(value_at(record, name)) for name in names])
    if names := choice.joined.get("label"):
        for record in records:
            values = [value_at(record, name) for name in names]
            record["label"] = _flagged(values, choice.columns.label) if choice.has_flag_columns else _path(values)


def _text(parts: list[Any]) -> Any:
    if not all(isinstance(part, str) for part in parts):
        return {}  # which the check of records refuses
    return " ".join(filter(None, map(str.strip, parts)))


def _path(values: list[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    values = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in values]
    if any(isinstance(value, list | dict) and value for value in values):
        return {}
    levels = [class_name(None if value in ([], "NaN") or value != value else value) or "" for value in values]
    while levels and not levels[-1]:
        levels.pop()
    # A whole path, copied from a prediction into one of the columns.
    return next((level for level in levels if LEVEL_MARK in level), LEVEL_MARK.join(levels) or None)


def _flagged(values: list[Any], classes: Names) -> Any:
    flags = list(map(_spelt, values))
    if not _FLAGS.keys() >= set(filter(None, flags)):
        return {}
    return [name.strip() for name, flag in zip(classes, flags, strict=True) if _FLAGS.get(flag)] if any(flags) else None


def _spelt(value: Any) -> str:
    name = class_name(value) or ""
    with suppress(ValueError):
        name = f"{float(name):g}"
    return "" if name == "nan" else name.lower()
