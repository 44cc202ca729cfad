"""Reads the start of a text file, from which its format is recognised."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import orjson

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import ReadOptions
from zhtk.io.files.decoding import BLOCK_BYTES, count_lines, decode
from zhtk.io.files.source import extension, read_all
from zhtk.io.formats.jsonl import json_values

_SAMPLE_LINES = 200  # this many lines are enough to recognise a format
_START_BYTES = 8192  # the length of `FileHead.start`
# Such as `[{"text": …` or `["发票丢了", …`, but not the text `[急]发票丢了`.
_JSON_ARRAY = re.compile(rb'\s*\[\s*(?:[{"]|\[\s*["\d]|\]\s*$|$)')
# A `{` alone on its line, as in JSON that is indented for people.
_INDENTED_OBJECT = re.compile(rb"\s*\{[ \t]*[\r\n]\s*\"")
# A first line that starts like an object, even a broken one, or a later line that starts like a record.
_OBJECT_LINE = re.compile(rb"""\A\s*\{[ \t]*(?:["'}]|\w+\s*:|\w*\s*$)|[\r\n]\{"(?!_error)[^\r\n]*":""")


class FileHead:
    """Holds the first blocks of a text file, and answers the questions that decide its format."""

    def __init__(self, blocks: Iterator[bytes], source: str, options: ReadOptions) -> None:
        self.source = source
        self.options = options
        self.extension = extension(source)
        self.content = b""  # the first blocks of the file
        self._remaining_blocks = blocks
        for block in blocks:
            self.content += block
            is_long = len(self.content) > BLOCK_BYTES or count_lines(self.content) >= _SAMPLE_LINES
            is_enough = options.needs.answers_at_once or is_long or self.content.lstrip().startswith(b"{")
            if options.needs.answers_each_line or (is_enough and not self.content.isspace()):
                break
        self.start = self.content[:_START_BYTES]

    @property
    def blocks(self) -> Iterator[bytes]:
        """Return all of the file's blocks, including those in `content`. They can be iterated only once."""
        return chain([self.content], self._remaining_blocks)

    def buffer_blocks(self) -> list[bytes]:
        """Read the whole file into memory and return its blocks, without using up the `blocks` property."""
        rest = list(self._remaining_blocks)
        self._remaining_blocks = iter(rest)
        return [self.content, *rest]

    @cached_property
    def text(self) -> str:
        """Read the whole file and return it as a string."""
        return decode(read_all(self.blocks, self.source), self.source)

    @cached_property
    def is_json(self) -> bool:
        """Return whether the file is a JSON array, or objects that span several lines. Such a file is read whole."""
        if self.options.format in ("json", "jsonl"):
            return self.options.format == "json"
        return not self.is_declared_table and bool(_JSON_ARRAY.match(self.start) or _INDENTED_OBJECT.match(self.start))

    @property
    def is_jsonl(self) -> bool:
        """Return whether the file has one JSON object on each line."""
        has_extension = self.extension in (".jsonl", ".ndjson", ".json")
        return (
            not self.is_declared_table and not self.is_json and (has_extension or bool(_OBJECT_LINE.search(self.start)))
        )

    @property
    def is_declared_table(self) -> bool:
        """Return whether the file's extension or --sep says that it is a table."""
        has_extension = self.extension in (".csv", ".tsv") and not self.start.lstrip().startswith(b'{"')
        return has_extension or bool(self.options.separator)

    @cached_property
    def first_value(self) -> Any:
        """Return the first item of a JSON array or the first JSON object, or None if the file is not JSON."""
        if self.is_json:
            return next(json_values(self.text, self.source), (0, None))[1]
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(self.content.lstrip().partition(b"\n")[0]) if self.is_jsonl else None
        return None

    @property
    def first_record(self) -> Record:
        """Return the file's first object, for recognising the tool that wrote it. Empty if zhtk wrote the file."""
        value = self.first_value
        return value if isinstance(value, dict) and not value.keys() & {"_steps", "_columns", "_error"} else {}

    @cached_property
    def document(self) -> Record:
        """Return the file's content if it is a single object with lists or objects inside, and otherwise {}."""
        if not self.first_record or not self.content.lstrip().startswith(b"{"):
            return {}
        if not self.is_json and self.content.strip().count(b"\n"):
            return {}
        if not any(isinstance(value, dict | list) for value in self.first_record.values()):
            return {}
        with suppress(DataError):
            text = self.text if self.is_json else decode(self.content, self.source)
            (_, first), *others = json_values(text, self.source)
            return {} if others else dict(first)
        return {}
