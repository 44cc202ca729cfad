"""JSON as other tools write them. For each: whether a value is of that shape, and the records in it."""

from collections.abc import Iterator
from typing import Any

from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.columns.names import hints_at, role_of
from zhtk.io.formats.json_shapes import as_object, objects_in
from zhtk.io.formats.label_studio import is_label_studio

_PROMPTS = (("input", "output"), ("instruction", "output"), ("prompt", "completion"), ("prompt", "response"))
_TURNS = ("messages", "conversations")


# A record for each value


def is_instruction(value: Record) -> bool:
    return not _names_text(value) and ("instruction" in value or any(value.keys() >= set(pair) for pair in _PROMPTS))


def from_instruction(rows: list[Record]) -> list[Record]:
    def first(row: Record, side: int) -> Any:
        return next((row[pair[side]] for pair in _PROMPTS if row.get(pair[side]) not in (None, "")), None)

    return [row | {"text": first(row, 0), "label": row.get("label", first(row, 1))} for row in rows]


def is_chat(value: Record) -> bool:
    return not _names_text(value) and any(objects_in(value.get(name)) for name in _TURNS)


def from_chat(rows: list[Record]) -> list[Record]:
    """The user's turns are the text. The last reply is the label, unless the row has one."""
    return [row | {"text": " ".join(_said(row, "user", "human"))} | _last_reply(row) for row in rows]


def _last_reply(row: Record) -> Record:
    replies = _said(row, "assistant", "gpt")
    return (
        {"label": replies[-1]} if replies and not any(role_of(name, ReadOptions()) == "label" for name in row) else {}
    )


def _said(row: Record, *speakers: str) -> list[str]:
    turns = [
        turn for name in _TURNS for turn in objects_in(row.get(name)) if turn.get("role", turn.get("from")) in speakers
    ]
    contents = (turn.get("content", turn.get("value")) for turn in turns)
    return [
        said if isinstance(said, str) else " ".join(str(p.get("text", "")) for p in objects_in(said))
        for said in contents
    ]


# All the records in one document


def is_pandas(document: Record) -> bool:
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return True
    if not _all_are(document, dict):
        return False
    return not any(map(_names_text, document.values())) and not all(map(str.isdecimal, document))


def from_pandas(document: Record) -> Iterator[Record]:
    if isinstance(names := document.get("columns"), list):
        rows = (row if isinstance(row, list) else [row] for row in document.get("data") or ())
        return (dict(zip(map(str, names), row, strict=False)) for row in rows)
    columns = {name: as_object(column) for name, column in document.items()}
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    return ({name: column.get(key) for name, column in columns.items()} for key in keys)


def is_keyed(document: Record) -> bool:
    return len(document) > 1 and _all_are(document, dict)


def from_keyed(document: Record) -> Iterator[Record]:
    for key, row in document.items():
        row = row if isinstance(row, dict) else {"text": row}
        yield {"key" if "id" in row else "id": key} | row


def is_wrapped(document: Record) -> bool:
    """As in `{"data": [{…}, {…}], "total": 2}`."""
    lists = [value for value in document.values() if objects_in(value)]
    return len(lists) == 1 and not _names_text(document) and not is_chat(document) and not is_label_studio(document)


def from_wrapped(document: Record) -> Iterator[Record]:
    rows: list[Any] = next((value for value in document.values() if objects_in(value)), [])
    return (row if isinstance(row, dict) else {"text": row} for row in rows)


def _names_text(value: Record) -> bool:
    return any(role_of(name, ReadOptions()) == "text" or hints_at("text", name) or name == "tokens" for name in value)


def _all_are(document: Record, kind: type) -> bool:
    return bool(document) and all(isinstance(value, kind) for value in document.values())
