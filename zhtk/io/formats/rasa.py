"""Reads Rasa's NLU data in YAML, JSON or Markdown. Each example is a row, and its intent is the label."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from zhtk.core.errors import DataError, excerpt
from zhtk.core.rows import Record
from zhtk.io.batch import Chunk
from zhtk.io.formats.file_head import FileHead
from zhtk.io.formats.json_shapes import as_object, objects_in
from zhtk.io.formats.jsonl import value_chunks
from zhtk.runtime.notes import note

EXTENSIONS = (".yml", ".yaml", ".md", ".json")

_MAX_YAML_DEPTH = 50  # how deeply lists and mappings may be nested
# The top-level keys of a project's other files: stories, rules, the domain, the configuration.
_PROJECT_KEYS = {"nlu", "rasa_nlu_data", "stories", "rules", "responses", "intents", "slots", "pipeline", "policies"}

# An entity in an example, such as `[北京](city)` or `[北京]{"entity": "city"}`. Only 北京 is kept.
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\}\s*\])")
_YAML_NLU_SECTION = re.compile(rb"^nlu:[ \t]*(?:#.*)?\r?$((?:\n(?![a-z]).*)*)", re.MULTILINE)
_MARKDOWN_INTENT = re.compile(rb"^##[ \t]*intent[ \t]*:", re.MULTILINE)
_MARKDOWN_WITHOUT_INTENTS = re.compile(rb"^##[ \t]*(?:synonym|regex|lookup):|^[ \t]+- (?:utter|action)_", re.MULTILINE)
_MARKDOWN_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)


def is_rasa(head: FileHead) -> bool:
    """Return whether the file is Rasa's, with or without examples. Any YAML file is taken to be Rasa's."""
    if head.extension in (".yml", ".yaml") or _YAML_NLU_SECTION.search(head.start) or _is_markdown(head):
        return True
    return "rasa_nlu_data" in head.document or isinstance(head.document.get("nlu"), list)


def has_intents(content: bytes) -> bool:
    """Return whether a file's content has intents with examples, without parsing it."""
    if content.lstrip().startswith(b"{"):
        return b'"rasa_nlu_data"' in content
    if section := _YAML_NLU_SECTION.search(content):
        return b"intent:" in section[1]
    return bool(_MARKDOWN_INTENT.search(content))


def rasa_chunks(head: FileHead) -> Iterator[Chunk]:
    """Return the file's examples. A project file with no examples, such as the stories, is skipped with a note."""
    if _is_markdown(head):
        examples = _markdown_examples(head.text)
        is_project_file = True
    else:
        document = head.document if head.content.lstrip().startswith(b"{") else _parse_yaml(head.text, head.source)
        examples = _document_examples(document, head.source)
        is_project_file = bool(document.keys() & _PROJECT_KEYS)
    if first := next(examples, None):
        return value_chunks(enumerate(chain([first], examples), 1), head.source, head.options)
    if not is_project_file:
        raise DataError(f"{head.source}: no rows were found in it. If it is in another format, give --from")
    note(f"{head.source}: skipped, as this Rasa file has no examples of intents")
    return iter(())


def _is_markdown(head: FileHead) -> bool:
    """Return whether the file is in Rasa's old Markdown format, with headings such as `## intent:greet`."""
    if head.extension in (".yml", ".yaml") or _YAML_NLU_SECTION.search(head.start):
        return False
    if head.extension == ".md":
        return bool(_MARKDOWN_INTENT.search(head.content) or _MARKDOWN_WITHOUT_INTENTS.search(head.content))
    return bool(_MARKDOWN_INTENT.search(head.start))


def _markdown_examples(text: str) -> Iterator[Record]:
    intent = None  # None under any other heading, as synonyms, regexes and lookups have lists too
    for line in _MARKDOWN_COMMENT.sub("", text).splitlines():
        line = line.strip()
        if line.startswith("##"):
            section, _, name = line.lstrip("#").partition(":")
            intent = name.strip() if section.strip() == "intent" else None
        elif intent and line.startswith(("-", "*", "+")) and line.strip("-*+ "):
            yield _example(line[1:], intent)


def _document_examples(document: Record, source: str) -> Iterator[Record]:
    """Yield the examples of a parsed JSON file (under `rasa_nlu_data`) or YAML file (under `nlu`)."""
    for example in objects_in(as_object(document.get("rasa_nlu_data")).get("common_examples")):
        yield {"label" if name == "intent" else name: value for name, value in example.items()}
    for group in objects_in(document.get("nlu")):
        if "intent" in group:  # synonyms, regexes and lookups have examples too
            texts = _yaml_texts(group.get("examples"), f"{source}, intent '{group['intent']}'")
            yield from (_example(text, group["intent"]) for text in texts if text.strip())


def _yaml_texts(examples: Any, where: str) -> list[str]:
    """Return the texts of one intent, from a list or from a block of lines that each start with a dash."""
    if not isinstance(examples, str):
        return [str(example.get("text", "") if isinstance(example, dict) else example) for example in examples or ()]
    # YAML keeps the comments inside a block, as part of its text.
    lines = [line.strip() for line in examples.splitlines()]
    lines = [line for line in lines if line and not line.startswith("#")]
    if lines_without_dash := [line for line in lines if not line.startswith("-")]:
        first = excerpt(lines_without_dash[0])
        note(f"{where}: skipped lines that do not start with '-', as Rasa does. The first is '{first}'")
    return [line[1:] for line in lines if line.startswith("-")]


def _example(marked_up_text: str, intent: Any) -> Record:
    return {"text": _ENTITY.sub(r"\1", marked_up_text.strip()), "label": intent}


def _parse_yaml(text: str, source: str) -> Record:
    import yaml

    try:
        # Every value stays a string: an intent may be called `no`. Aliases could multiply a small file without bound.
        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        depth = 0
        for event in yaml.parse(text, loader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if isinstance(event, yaml.AliasEvent) or depth > _MAX_YAML_DEPTH:
                raise DataError(
                    f"{source}: zhtk does not read YAML with aliases, or over {_MAX_YAML_DEPTH} levels deep"
                )
        return as_object(yaml.load(text, loader))
    except yaml.YAMLError as error:
        raise DataError(f"{source}: not valid YAML ({' '.join(str(error).split())})") from None
