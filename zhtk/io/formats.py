"""Telling a file's format from its name and first bytes, and handing it to that format's parser."""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from itertools import chain

from zhtk.errors import DataError
from zhtk.io.batch import Chunk, ReadOptions
from zhtk.io.jsonl import json_chunks, jsonl_chunks
from zhtk.io.text import BLOCK_BYTES, count_lines, utf8_blocks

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
            first, pieces = _peek(iter(lambda: file.read(BLOCK_BYTES), b""))
            if first.startswith(b"\x1f\x8b"):
                first, pieces = _peek(_gunzip(pieces))
            binary = next((name for magic, name in _MAGIC.items() if first.startswith(magic)), None)
            if (options.format or binary) in _MAGIC.values():
                yield from _binary_chunks(_whole(pieces, source), options.format or binary, source, options)
            else:
                yield from _text_chunks(utf8_blocks(pieces, source, options.encoding), source, options)
    except OSError as error:
        raise DataError(f"cannot read {source}: {error.strerror or error}") from None
    except zlib.error as error:
        raise DataError(f"{source}: the gzip data is damaged ({error})") from None
    except UnicodeError as error:
        raise DataError(f"{source}: not {options.encoding} text ({error})") from None


def _peek(pieces: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    first = next(pieces, b"")
    return first, chain([first], pieces)


def _gunzip(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """In bounded pieces, across the members that `cat a.gz b.gz` makes."""
    member = None
    for piece in pieces:
        while piece:
            member = member or zlib.decompressobj(wbits=31)
            yield member.decompress(piece, BLOCK_BYTES)
            piece = member.unused_data if member.eof else member.unconsumed_tail
            member = None if member.eof else member
    if member:
        raise zlib.error("it ends early")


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
        if is_enough and not head.isspace():
            break
    if not head.strip():
        return iter(())
    blocks = chain([head], blocks)
    format = options.format or _sniff(head, source)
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
