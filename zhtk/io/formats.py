"""Telling a file's format from its name and first bytes, and handing it to that format's parser."""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from zhtk.core.errors import DataError
from zhtk.io import conversation
from zhtk.io.batch import Chunk, ReadOptions
from zhtk.io.jsonl import json_chunks, jsonl_chunks
from zhtk.io.protection import protect
from zhtk.io.source import gunzipped, is_plain_file, pieces_of
from zhtk.io.text import BLOCK_BYTES, MAX_LINE_BYTES, count_lines, utf8_blocks

STDIN = "-"
MAX_WHOLE_FILE_BYTES = 2 << 30

_SAMPLE_LINES = 200
_MAGIC = {b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0\xa1\xb1": "xls", b"PAR1\x15": "parquet"}
_EXTENSIONS = {".jsonl": "json", ".ndjson": "json", ".json": "json", ".csv": "csv", ".tsv": "tsv"}
_ARRAY = re.compile(rb'\s*\[\s*(?:[{"]|\[\s*["\d]|\]\s*$|$)')
_INDENTED_OBJECT = re.compile(rb"\s*\{[ \t]*[\r\n]\s+\"")
_OBJECT_LINE = re.compile(rb"""\A\s*\{[ \t]*(?:["'}]|\w+\s*:|\w*\s*$)|[\r\n]\{"(?!_error)[^\r\n]*":""")
_FASTTEXT = re.compile(rb"(?:^|\s)__label__")


def extension(path: str) -> str:
    """In lower case, and ignoring `.gz`."""
    return os.path.splitext(path.lower().removesuffix(".gz"))[1]


def file_chunks(path: str, options: ReadOptions) -> Iterator[Chunk]:
    source = "stdin" if path == STDIN else path
    try:
        # Unbuffered, so that a read returns what has arrived and holds no lock when the program exits.
        with open(sys.stdin.fileno() if path == STDIN else path, "rb", 0, closefd=path != STDIN) as file:
            if path != STDIN or is_plain_file(file):
                options = replace(options, answers_each_line=False)
            yield from _chunks(pieces_of(file, source, BLOCK_BYTES), source, options)
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror or error}") from None
    except zlib.error as error:
        raise DataError(f"{source}: the gzip data is damaged ({error})") from None
    except UnicodeError as error:
        raise DataError(f"{source}: not {options.encoding} text ({error})") from None


def _chunks(pieces: Iterator[bytes], source: str, options: ReadOptions) -> Iterator[Chunk]:
    first, pieces = _peek(pieces, whole_line=options.answers_each_line)
    if options.answers_each_line and conversation.opens_conversation(first, options):
        encoding = options.encoding or (None if options.format else conversation.encoding_of_first_line(first))
        return conversation.conversation_chunks(utf8_blocks(pieces, source, encoding), source, options)
    if first.startswith(b"\x1f\x8b"):
        first, pieces = _peek(gunzipped(pieces, BLOCK_BYTES))
        options = replace(options, answers_each_line=False)
    binary = next((name for magic, name in _MAGIC.items() if first.startswith(magic)), None)
    if (options.format or binary) in _MAGIC.values():
        protect(source)  # written again, it would lose its formulas, links, formats and other sheets
        return _binary_chunks(_whole(pieces, source), options.format or binary, source, options)
    return _text_chunks(utf8_blocks(pieces, source, options.encoding), source, options)


def _peek(pieces: Iterator[bytes], whole_line: bool = False) -> tuple[bytes, Iterator[bytes]]:
    first = b""
    for piece in pieces:
        first += piece
        if not whole_line or b"\n" in piece or len(first) > MAX_LINE_BYTES:
            break
    return first, chain([first], pieces)


def _whole(pieces: Iterator[bytes], source: str) -> bytes:
    content = bytearray()
    for piece in pieces:
        content += piece
        if len(content) > MAX_WHOLE_FILE_BYTES:
            raise DataError(f"{source}: larger than the limit of {MAX_WHOLE_FILE_BYTES >> 30} GiB for its format")
    return bytes(content)


def _binary_chunks(content: bytes, format: str | None, source: str, options: ReadOptions) -> Iterator[Chunk]:
    if format == "parquet":
        from zhtk.io.parquet import parquet_chunks

        return parquet_chunks(content, source, options)
    from zhtk.io.workbook import workbook_chunks

    return workbook_chunks(content, source, options)


def _text_chunks(blocks: Iterator[bytes], source: str, options: ReadOptions) -> Iterator[Chunk]:
    head = b""
    for block in blocks:
        head += block
        is_json = head.lstrip().startswith(b"{")
        is_enough = options.answers_at_once or is_json or len(head) > BLOCK_BYTES or count_lines(head) >= _SAMPLE_LINES
        if options.answers_each_line or (is_enough and not head.isspace()):
            break
    blocks = chain([head], blocks)
    format = options.format or _sniff(head, source)
    if options.answers_each_line and _is_line_by_line(head, format, source, options):
        return conversation.conversation_chunks(blocks, source, options)
    if not head.strip():
        return iter(())
    if format == "jsonl":
        return jsonl_chunks(blocks, source, options)
    if format == "json":
        return json_chunks([_whole(blocks, source)], source, options)

    from zhtk.io.delimited import find_separator, split_cells
    from zhtk.io.lines import line_chunks, parse_fasttext, parse_plain
    from zhtk.io.table import table_chunks

    if format == "fasttext":
        return line_chunks(blocks, source, parse_fasttext)
    if format != "lines":
        separator = "\t" if options.format == "tsv" else find_separator(head, source, options, is_table=bool(format))
        if separator:
            return table_chunks(split_cells(blocks, separator), source, options)
    return line_chunks(blocks, source, parse_plain)


def _is_line_by_line(head: bytes, format: str | None, source: str, options: ReadOptions) -> bool:
    """Whether several lines that arrived together are records or texts, and not a table or a JSON document."""
    from zhtk.io.delimited import find_separator

    if b"\r" in head and b"\n" not in head:
        return False
    if format is None:
        return not find_separator(head, source, options, is_table=False)
    return format in ("jsonl", "lines") or (not options.format and conversation.is_text_in_brackets(head))


def _sniff(head: bytes, source: str) -> str | None:
    """The format, or None where only the separators can tell a table from plain lines."""
    named = _EXTENSIONS.get(extension(source))
    start = head[:8192]
    if start.count(b"\0") > 1 + len(start) // 400 and not start.startswith(b"{"):
        raise DataError(f"{source}: not text, nor a format that zhtk reads. For UTF-16, try --encoding utf-16-le")
    if extension(source) in (".xlsx", ".xls") and start.lstrip().startswith(b"<"):
        raise DataError(f"{source}: this is a web page named as a workbook. Open it in Excel and save it as .xlsx")
    if named in ("csv", "tsv") and not start.lstrip().startswith(b'{"'):
        return named
    if _ARRAY.match(start) or _INDENTED_OBJECT.match(start):
        return "json"
    if named == "json" or _OBJECT_LINE.search(start):
        return "jsonl"
    return "fasttext" if _FASTTEXT.search(start) else None
