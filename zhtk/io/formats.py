"""The table of formats. A new one is a row here, and its name in `ReadFormat`."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io import dialects
from zhtk.io.batch import Chunk, ReadOptions
from zhtk.io.head import FileHead
from zhtk.io.jsonl import Dialect, json_values, jsonl_chunks, value_chunks
from zhtk.io.lines import line_chunks, parse_fasttext, parse_plain
from zhtk.runtime.notes import note

_FASTTEXT = re.compile(rb"(?:^|\s)__label__")
_RASA_YAML = re.compile(rb"^nlu:[ \t]*\r?$", re.MULTILINE)


class BinaryFormat(NamedTuple):
    magic: bytes
    read: Callable[[bytes, str, ReadOptions], Iterator[Chunk]]


class TextFormat(NamedTuple):
    fits: Callable[[FileHead], object]
    read: Callable[[FileHead], Iterator[Chunk]]


def _workbook(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.workbook import workbook_chunks

    return workbook_chunks(content, source, options)


def _parquet(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.parquet import parquet_chunks

    return parquet_chunks(content, source, options)


def _json(head: FileHead, dialect: Dialect = list) -> Iterator[Chunk]:
    if not head.is_json:
        return jsonl_chunks(head.blocks, head.source, head.options, dialect)
    values = json_values(head.text, head.source)
    if not isinstance(head.first_value, list):
        return value_chunks(values, head.source, head.options, dialect)
    from zhtk.io.table import Cells, table_chunks

    rows = [row if isinstance(row, list) else [row] for _, row in values]
    return table_chunks([Cells(rows, range(1, len(rows) + 1))], head.source, head.options)


def _document(head: FileHead, records_in: Callable[[Record], Iterable[Record]]) -> Iterator[Chunk]:
    document = head.document if head.content.lstrip().startswith(b"{") else dialects.parse_yaml(head.text, head.source)
    records = iter(records_in(document))
    if (first := next(records, None)) is None:
        raise DataError(f"{head.source}: no rows were found in it. See --from")
    return value_chunks(enumerate(chain([first], records), 1), head.source, head.options)


def _table_or_lines(head: FileHead, is_table: bool) -> Iterator[Chunk]:
    from zhtk.io.delimited import find_separator, split_cells
    from zhtk.io.table import table_chunks

    options = head.options
    is_tsv = options.format == "tsv" and not options.separator
    if separator := "\t" if is_tsv else find_separator(head.content, head.source, options, is_table):
        return table_chunks(split_cells(head.blocks, separator), head.source, options)
    return _lines(head)


def _lines(head: FileHead, parse: Callable[[str], Record] = parse_plain) -> Iterator[Chunk]:
    return line_chunks(head.blocks, head.source, parse)


def _records(fits: Callable[[Record], bool], dialect: Dialect) -> TextFormat:
    return TextFormat(lambda head: fits(head.first_record), partial(_json, dialect=dialect))


def _one_document(fits: Callable[[Record], bool], records_in: Callable[[Record], Iterable[Record]]) -> TextFormat:
    return TextFormat(lambda head: fits(head.document), partial(_document, records_in=records_in))


def _is_rasa(head: FileHead) -> object:
    return head.extension in (".yml", ".yaml") or _RASA_YAML.search(head.start) or dialects.is_rasa(head.document)


BINARY_FORMATS = {
    "xlsx": BinaryFormat(b"PK\x03\x04", _workbook),
    "xls": BinaryFormat(b"\xd0\xcf\x11\xe0\xa1\xb1", _workbook),
    "parquet": BinaryFormat(b"PAR1\x15", _parquet),
}
# The first that fits is taken.
TEXT_FORMATS = {
    "csv": TextFormat(lambda head: head.is_named_table, partial(_table_or_lines, is_table=True)),
    "tsv": TextFormat(lambda head: False, partial(_table_or_lines, is_table=True)),
    "rasa": TextFormat(_is_rasa, partial(_document, records_in=dialects.from_rasa)),
    "pandas": _one_document(dialects.is_pandas, dialects.from_pandas),
    "keyed": _one_document(dialects.is_keyed, dialects.from_keyed),
    "wrapped": _one_document(dialects.is_wrapped, dialects.from_wrapped),
    "label-studio": _records(dialects.is_label_studio, dialects.from_label_studio),
    "doccano": _records(dialects.is_doccano, dialects.from_doccano),
    "instruction": _records(dialects.is_instruction, dialects.from_instruction),
    "chat": _records(dialects.is_chat, dialects.from_chat),
    "json": TextFormat(lambda head: head.is_json, _json),
    "jsonl": TextFormat(lambda head: head.is_jsonl, _json),
    "fasttext": TextFormat(lambda head: _FASTTEXT.search(head.start), partial(_lines, parse=parse_fasttext)),
    "lines": TextFormat(lambda head: False, _lines),
}
_PLAIN = {"csv", "json", "jsonl", "fasttext"}


def format_of_text(head: FileHead) -> str | None:
    """None where only the separators can tell a table from plain lines."""
    if head.options.format:
        return head.options.format
    if head.start.count(b"\0") > 1 + len(head.start) // 400 and not head.start.startswith(b"{"):
        raise DataError(f"{head.source}: not text, nor a format that zhtk reads. For UTF-16, try --encoding utf-16-le")
    if head.extension in (".xlsx", ".xls") and head.start.lstrip().startswith(b"<"):
        raise DataError(f"{head.source}: this is a web page named as a workbook. Open it in Excel and save it as .xlsx")
    return next((name for name, format in TEXT_FORMATS.items() if format.fits(head)), None)


def text_chunks(head: FileHead, format: str | None) -> Iterator[Chunk]:
    if format is None:
        return _table_or_lines(head, is_table=False)
    if format not in _PLAIN and not head.options.format:
        note(f"{head.source}: read in the '{format}' format. For another, give --from")
    return TEXT_FORMATS[format].read(head)
