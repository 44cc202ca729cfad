"""Lines from a program that waits for a reply to each: none is passed over, and none changes how the next is read."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import orjson

from zhtk.core.errors import DataError
from zhtk.io.batch import Batch, Chunk, FieldChoice, ReadOptions
from zhtk.io.files.decoding import is_valid
from zhtk.io.formats.jsonl import choose_for_block, parse_jsonl
from zhtk.io.formats.lines import parse_lines, parse_plain

# A line that starts so is meant as a record. `_error` lines are told apart later, from texts that quote one.
_RECORD = re.compile(rb'\s*\{\s*(?:"(?!_error")|\}\s*\n)')


def opens_conversation(first: bytes, options: ReadOptions) -> bool:
    """Whether a pipe's first bytes are one line alone. A file arrives many lines at a time."""
    if options.format:
        return options.format in ("lines", "jsonl") and first.endswith(b"\n")
    expects_table = options.header is not None or options.separator or (options.text_field and not _RECORD.match(first))
    return first.endswith(b"\n") and first.count(b"\n") == 1 and not expects_table


def encoding_of_first_line(line: bytes) -> str | None:
    """One short or broken line must not decide how all later ones are read. Chinese Windows talks in GBK."""
    return None if line.isascii() else "gb18030" if not is_valid(line) and is_valid(line, "gb2312") else "utf-8"


def is_text_in_brackets(head: bytes) -> bool:
    """As in `["急"] 发票丢了`, whose first line shows that no JSON array is coming."""
    first = head.lstrip().partition(b"\n")[0].decode(errors="replace").rstrip()
    try:
        orjson.loads(first)
    except orjson.JSONDecodeError as error:
        return first.startswith("[") and error.pos < len(first) and "end of data" not in error.msg
    return False


def conversation_chunks(blocks: Iterable[bytes], source: str, options: ReadOptions) -> Iterator[Chunk]:
    """The first line that is not blank says whether the lines are records or texts."""
    format, choice, line = options.format, None, 1
    for block in _lines_ended_by_line_feeds(blocks):
        if not format and not block.isspace():
            format = "jsonl" if _RECORD.match(block) else "lines"
        if format == "jsonl":
            choice = choice or _choose(block, source, line, options)
            parse = partial(parse_jsonl, block, source, line, choice or FieldChoice())
        else:
            parse = partial(parse_lines, block, source, line, parse_plain)
        lines = range(line, line + block.count(b"\n"))
        yield partial(_with_blank_lines, parse, lines)
        line = lines.stop


def _choose(block: bytes, source: str, line: int, options: ReadOptions) -> FieldChoice | None:
    try:
        return choose_for_block(block, source, line, options)
    except DataError:
        if not options.skip_bad_rows or block.count(b"\n") > 1:
            raise
        return None  # this line is refused for want of a text, and the next may show the fields


def _lines_ended_by_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """A carriage return within a line would otherwise make two of it."""
    rest = b""
    for block in blocks:
        whole, line_feed, rest = (rest + block).rpartition(b"\n")
        if line_feed:
            yield (whole + line_feed).replace(b"\r\n", b"\n").replace(b"\r", b" ")
    if rest:
        yield rest.replace(b"\r", b" ") + b"\n"


def _with_blank_lines(parse: Chunk, lines: range) -> Batch:
    batch = replace(parse(), is_conversation=True)
    if len(batch.lines) == len(lines):
        return batch
    blank = set(lines).difference(batch.lines, (problem.line for problem in batch.problems))
    return batch.with_added({line: {"text": ""} for line in blank})
