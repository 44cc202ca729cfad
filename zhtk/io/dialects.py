"""JSON and YAML as other tools write them. For each: whether a value is of that shape, and the records in it."""

import re
from collections.abc import Iterator
from typing import Any

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.column_names import hints_at, role_of
from zhtk.io.label_cells import chosen_labels

_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
_PROMPTS = (("input", "output"), ("instruction", "output"), ("prompt", "completion"), ("prompt", "response"))
_TURNS = ("messages", "conversations")


# A record for each value


def is_label_studio(value: Record) -> bool:
    return isinstance(value.get("data"), dict) and bool(value.keys() & {"annotations", "completions"})


def from_label_studio(tasks: list[Record]) -> list[Record]:
    """Each question's answer is a field. Of several annotations, the ground truth counts, or else the last."""
    answers = list(map(_answers, tasks))
    is_one_question = len({name for found in answers for name in found}) == 1
    return [
        task
        | _as_object(task.get("data"))
        | ({"label": next(iter(found.values()), None)} if is_one_question else found)
        for task, found in zip(tasks, answers, strict=True)
    ]


def _answers(task: Record) -> Record:
    done = [one for one in _objects(task.get("annotations") or task.get("completions")) if not one.get("was_cancelled")]
    final = max(reversed(done), key=lambda one: bool(one.get("ground_truth")), default={})
    found = {str(part.get("from_name")): chosen_labels(part.get("value")) for part in _objects(final.get("result"))}
    return {name: labels for name, labels in found.items() if isinstance(labels, list)}


def is_doccano(value: Record) -> bool:
    return isinstance(value.get("label"), list) and (isinstance(value.get("data"), str) or "Comments" in value)


def from_doccano(rows: list[Record]) -> list[Record]:
    """doccano writes `[]` for a row that nobody has labelled yet."""
    text = "text" if "text" in rows[0] else "data"
    renamed = ({"text" if name == text else name: value for name, value in row.items()} for row in rows)
    return [row | {"label": row.get("label") or None} for row in renamed]


def is_instruction(value: Record) -> bool:
    return not _names_text(value) and ("instruction" in value or any(value.keys() >= set(pair) for pair in _PROMPTS))


def from_instruction(rows: list[Record]) -> list[Record]:
    def first(row: Record, side: int) -> Any:
        return next((row[pair[side]] for pair in _PROMPTS if row.get(pair[side]) not in (None, "")), None)

    return [row | {"text": first(row, 0), "label": row.get("label", first(row, 1))} for row in rows]


def is_chat(value: Record) -> bool:
    return not _names_text(value) and any(_objects(value.get(name)) for name in _TURNS)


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
        turn for name in _TURNS for turn in _objects(row.get(name)) if turn.get("role", turn.get("from")) in speakers
    ]
    contents = (turn.get("content", turn.get("value")) for turn in turns)
    return [
        said if isinstance(said, str) else " ".join(str(p.get("text", "")) for p in _objects(said)) for said in contents
    ]


# All the records in one document


def is_rasa(document: Record) -> bool:
    return "rasa_nlu_data" in document or isinstance(document.get("nlu"), list)


def from_rasa(document: Record) -> Iterator[Record]:
    for example in _objects(_as_object(document.get("rasa_nlu_data")).get("common_examples")):
        yield {"label" if name == "intent" else name: value for name, value in example.items()}
    for group in _objects(document.get("nlu")):
        examples = group.get("examples") if "intent" in group else None  # synonyms and lookups have examples too
        if isinstance(examples, str):
            texts = [line.strip().removeprefix("-") for line in examples.splitlines()]
        else:
            texts = [str(one.get("text", "") if isinstance(one, dict) else one) for one in examples or ()]
        yield from (
            {"text": _ENTITY.sub(r"\1", text.strip()), "label": group["intent"]} for text in texts if text.strip()
        )


def parse_yaml(text: str, source: str) -> Record:
    import yaml

    try:
        # Every value stays a string: an intent may be called `no`. Aliases could multiply a small file without bound.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        level = 0
        for event in yaml.parse(text, loader):
            level += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if isinstance(event, yaml.AliasEvent) or level > 50:
                raise DataError(f"{source}: YAML with aliases, or nested so deep, is not read")
        return _as_object(yaml.load(text, loader))
    except yaml.YAMLError as error:
        raise DataError(f"{source}: not valid YAML ({' '.join(str(error).split())})") from None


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
    columns = {name: _as_object(column) for name, column in document.items()}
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
    lists = [value for value in document.values() if _objects(value)]
    return len(lists) == 1 and not _names_text(document) and not is_chat(document) and not is_label_studio(document)


def from_wrapped(document: Record) -> Iterator[Record]:
    rows: list[Any] = next((value for value in document.values() if _objects(value)), [])
    return (row if isinstance(row, dict) else {"text": row} for row in rows)


def _names_text(value: Record) -> bool:
    return any(role_of(name, ReadOptions()) == "text" or hints_at("text", name) or name == "tokens" for name in value)


def _all_are(document: Record, kind: type) -> bool:
    return bool(document) and all(isinstance(value, kind) for value in document.values())


def _objects(value: Any) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _as_object(value: Any) -> Record:
    return value if isinstance(value, dict) else {}
