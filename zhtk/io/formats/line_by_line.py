"""Reads lines from a program that waits for a reply to each line.

No line is skipped, not even a blank one, and a bad line does not change how the next is read.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import orjson

from zhtk.core.errors import DataError
from zhtk.io.batch import Batch, Chunk, FieldChoice, ReadOptions
from zhtk.io.files.decoding import can_decode
from zhtk.io.formats.jsonl import choose_for_block, parse_jsonl
from zhtk.io.formats.lines import parse_lines, parse_plain

# A line that starts with `{"` or is `{}` is meant as a record. `_error` lines do not count here:
# a later check distinguishes them from texts that quote an `_error` line.
_RECORD_START = re.compile(rb'\s*\{\s*(?:"(?!_error")|\}\s*\n)')


def starts_line_by_line(first: bytes, options: ReadOptions) -> bool:
    """Return whether a pipe's first bytes are a single line. A piped file would arrive many lines at a time."""
    if options.format:
        return options.format in ("lines", "jsonl") and first.endswith(b"\n")
    expects_table = (
        options.header is not None or options.separator or (options.text_field and not _RECORD_START.match(first))
    )
    return first.endswith(b"\n") and first.count(b"\n") == 1 and not expects_table


def encoding_of_first_line(line: bytes) -> str | None:
    """Return the encoding for all the lines, or None if the first line is ASCII and so does not show it.

    One line is too little for a general guess. So the result is UTF-8, unless the line is clearly GBK, as on Chinese
    Windows.
    """
    if line.isascii():
        return None
    if not can_decode(line) and can_decode(line, "gb2312"):
        return "gb18030"
    return "utf-8"


def is_text_in_brackets(head: bytes) -> bool:
    """Return whether the first line is a text such as `["急"] 发票丢了`, which only starts like a JSON array."""
    first = head.lstrip().partition(b"\n")[0].decode(errors="replace").rstrip()
    try:
        orjson.loads(first)
    except orjson.JSONDecodeError as error:
        return first.startswith("[") and error.pos < len(first) and "end of data" not in error.msg
    return False


def line_by_line_chunks(blocks: Iterable[bytes], source: str, options: ReadOptions) -> Iterator[Chunk]:
    """Yield a chunk as soon as lines arrive. The first line that is not blank shows if lines are records or texts."""
    format = options.format
    choice = None
    line = 1
    for block in _lines_ended_by_line_feeds(blocks):
        if not format and not block.isspace():
            format = "jsonl" if _RECORD_START.match(block) else "lines"
        if format == "jsonl":
            choice = choice or _choose_fields(block, source, line, options)
            parse = partial(parse_jsonl, block, source, line, choice or FieldChoice())
        else:
            parse = partial(parse_lines, block, source, line, parse_plain)
        lines = range(line, line + block.count(b"\n"))
        yield partial(_with_blank_lines, parse, lines)
        line = lines.stop


def _choose_fields(block: bytes, source: str, line: int, options: ReadOptions) -> FieldChoice | None:
    try:
        return choose_for_block(block, source, line, options)
    except DataError:
        if not options.skip_bad_rows or block.count(b"\n") > 1:
            raise
        return None  # this line will be a bad row because it has no text, and the next line may show the fields


def _lines_ended_by_line_feeds(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield blocks of whole lines. A carriage return inside a line becomes a space, so that it stays one line."""
    rest = b""
    for block in blocks:
        complete_lines, line_feed, rest = (rest + block).rpartition(b"\n")
        if line_feed:
            yield (complete_lines + line_feed).replace(b"\r\n", b"\n").replace(b"\r", b" ")
    if rest:
        yield rest.replace(b"\r", b" ") + b"\n"


def _with_blank_lines(parse: Chunk, lines: range) -> Batch:
    """Parse the lines, and add an empty text for each blank one, so that it gets a reply too."""
    batch = replace(parse(), is_conversation=True)
    if len(batch.lines) == len(lines):
        return batch
    blank = set(lines).difference(batch.lines, (problem.line for problem in batch.problems))
    return batch.with_added_records({line: {"text": ""} for line in blank})
