"""The start of a text file, as the table of formats sees it."""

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
from zhtk.io.files.source import extension, whole
from zhtk.io.formats.jsonl import json_values

_SAMPLE_LINES = 200
_ARRAY = re.compile(rb'\s*\[\s*(?:[{"]|\[\s*["\d]|\]\s*$|$)')
_INDENTED_OBJECT = re.compile(rb"\s*\{[ \t]*[\r\n]\s*\"")
_OBJECT_LINE = re.compile(rb"""\A\s*\{[ \t]*(?:["'}]|\w+\s*:|\w*\s*$)|[\r\n]\{"(?!_error)[^\r\n]*":""")


class FileHead:
    def __init__(self, blocks: Iterator[bytes], source: str, options: ReadOptions) -> None:
        self.source, self.options, self.extension = source, options, extension(source)
        self.content, self._rest = b"", blocks
        for block in blocks:
            self.content += block
            is_long = len(self.content) > BLOCK_BYTES or count_lines(self.content) >= _SAMPLE_LINES
            is_enough = options.needs.answers_at_once or is_long or self.content.lstrip().startswith(b"{")
            if options.needs.answers_each_line or (is_enough and not self.content.isspace()):
                break
        self.start = self.content[:8192]

    @property
    def blocks(self) -> Iterator[bytes]:
        """All of the file."""
        return chain([self.content], self._rest)

    def buffer_blocks(self) -> list[bytes]:
        """Read the whole file into memory and return its blocks, which `blocks` can then still give."""
        rest = list(self._rest)
        self._rest = iter(rest)
        return [self.content, *rest]

    @cached_property
    def text(self) -> str:
        return decode(whole(self.blocks, self.source), self.source)

    @cached_property
    def is_json(self) -> bool:
        """An array, or objects over several lines. It must be read whole."""
        if self.options.format in ("json", "jsonl"):
            return self.options.format == "json"
        return not self.is_named_table and bool(_ARRAY.match(self.start) or _INDENTED_OBJECT.match(self.start))

    @property
    def is_jsonl(self) -> bool:
        is_named = self.extension in (".jsonl", ".ndjson", ".json")
        return not self.is_named_table and not self.is_json and (is_named or bool(_OBJECT_LINE.search(self.start)))

    @property
    def is_named_table(self) -> bool:
        is_named = self.extension in (".csv", ".tsv") and not self.start.lstrip().startswith(b'{"')
        return is_named or bool(self.options.separator)

    @cached_property
    def first_value(self) -> Any:
        if self.is_json:
            return next(json_values(self.text, self.source), (0, None))[1]
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(self.content.lstrip().partition(b"\n")[0]) if self.is_jsonl else None
        return None

    @property
    def first_record(self) -> Record:
        """Empty unless it is another program's: rows that have been through zhtk are in its shape."""
        value = self.first_value
        return value if isinstance(value, dict) and not value.keys() & {"_steps", "_columns", "_error"} else {}

    @cached_property
    def document(self) -> Record:
        """The file's one object, or else an empty one."""
        if not self.first_record or not self.content.lstrip().startswith(b"{"):
            return {}
        if not self.is_json and self.content.strip().count(b"\n"):
            return {}
        if not any(isinstance(value, dict | list) for value in self.first_record.values()):
            return {}
        with suppress(DataError):
            (only, *others) = json_values(self.text if self.is_json else decode(self.content, self.source), self.source)
            return {} if others else dict(only[1])
        return {}
