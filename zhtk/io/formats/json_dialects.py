"""Reads JSON in the shapes that other tools write. `is_X` recognises each shape, and `from_X` returns its records."""

from collections.abc import Iterator
from typing import Any

from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.columns.names import is_text_name, role_of
from zhtk.io.formats.json_shapes import as_object, objects_in
from zhtk.io.formats.label_studio import is_label_studio

_PROMPT_AND_ANSWER_FIELDS = (
    ("input", "output"),
    ("instruction", "output"),
    ("prompt", "completion"),
    ("prompt", "response"),
)
_TURN_FIELDS = ("messages", "conversations")


# Formats with one object for each row


def is_instruction(value: Record) -> bool:
    """Return whether the object is a fine-tuning example, such as `{"input": "太慢", "output": "配送"}`."""
    return not _has_text_field(value) and (
        "instruction" in value or any(value.keys() >= set(pair) for pair in _PROMPT_AND_ANSWER_FIELDS)
    )


def from_instruction(rows: list[Record]) -> list[Record]:
    """Return the rows with the prompt as the text. The answer is the label, unless the row has one."""
    prompt_fields, answer_fields = zip(*_PROMPT_AND_ANSWER_FIELDS, strict=True)
    return [
        row | {"text": _first_filled(row, prompt_fields), "label": row.get("label", _first_filled(row, answer_fields))}
        for row in rows
    ]


def _first_filled(row: Record, names: tuple[str, ...]) -> Any:
    """Return the value of the first of these fields that is not blank, or None."""
    return next((row[name] for name in names if row.get(name) not in (None, "")), None)


def is_chat(value: Record) -> bool:
    """Return whether the object is a chat, such as `{"messages": [{"role": "user", "content": "太慢"}, …]}`."""
    return not _has_text_field(value) and any(objects_in(value.get(name)) for name in _TURN_FIELDS)


def from_chat(rows: list[Record]) -> list[Record]:
    """Return the rows with the user's turns as the text. The last reply is the label, unless the row has one."""
    return [row | {"text": " ".join(_turn_texts(row, "user", "human"))} | _label_from_reply(row) for row in rows]


def _label_from_reply(row: Record) -> Record:
    replies = _turn_texts(row, "assistant", "gpt")
    if not replies or any(role_of(name, ReadOptions()) == "label" for name in row):
        return {}
    return {"label": replies[-1]}


def _turn_texts(row: Record, *speakers: str) -> list[str]:
    """Return the text of each turn by one of the speakers. OpenAI's and ShareGPT's field names are both read."""
    texts = []
    for name in _TURN_FIELDS:
        for turn in objects_in(row.get(name)):
            if turn.get("role", turn.get("from")) not in speakers:
                continue
            content = turn.get("content", turn.get("value"))
            if not isinstance(content, str):  # a list such as [{"type": "text", "text": "你好"}]
                content = " ".join(str(item.get("text", "")) for item in objects_in(content))
            texts.append(content)
    return texts


# Formats in which one object contains all the rows


def is_pandas(document: Record) -> bool:
    """Return whether the object is a table as pandas writes it.

    That is `{"columns": ["内容", "类别"], "data": [["太慢", "配送"]]}`,
    or `{"内容": {"0": "太慢"}, "类别": {"0": "配送"}}`.
    """
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        return True
    if not _has_only_objects(document):
        return False
    # If the inner objects have a text, or the outer keys are numbers, the inner objects are rows and not columns.
    return not any(map(_has_text_field, document.values())) and not all(map(str.isdecimal, document))


def from_pandas(document: Record) -> Iterator[Record]:
    if isinstance(names := document.get("columns"), list):
        rows = (row if isinstance(row, list) else [row] for row in document.get("data") or ())
        return (dict(zip(map(str, names), row, strict=False)) for row in rows)
    columns = {name: as_object(column) for name, column in document.items()}
    keys = dict.fromkeys(key for column in columns.values() for key in column)
    return ({name: column.get(key) for name, column in columns.items()} for key in keys)


def is_keyed(document: Record) -> bool:
    """Return whether the object maps ids to rows, such as `{"17": {"text": "太慢"}, "18": {"text": "好吃"}}`."""
    return len(document) > 1 and _has_only_objects(document)


def from_keyed(document: Record) -> Iterator[Record]:
    """Yield each row with its key as `id`, or as `key` if the row has an `id` already."""
    for key, row in document.items():
        row = row if isinstance(row, dict) else {"text": row}
        yield {"key" if "id" in row else "id": key} | row


def is_wrapped(document: Record) -> bool:
    """Return whether the object contains one list of rows, such as `{"data": [{…}, {…}], "total": 2}`."""
    lists = [value for value in document.values() if objects_in(value)]
    return len(lists) == 1 and not _has_text_field(document) and not is_chat(document) and not is_label_studio(document)


def from_wrapped(document: Record) -> Iterator[Record]:
    rows: list[Any] = next((value for value in document.values() if objects_in(value)), [])
    return (row if isinstance(row, dict) else {"text": row} for row in rows)


def _has_text_field(value: Record) -> bool:
    return any(is_text_name(name) or name == "tokens" for name in value)


def _has_only_objects(document: Record) -> bool:
    return bool(document) and all(isinstance(value, dict) for value in document.values())
