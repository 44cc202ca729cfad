"""Lists the formats that zhtk reads, with how to recognise and how to read each.

To add a format, add a row to `BINARY_FORMATS` or `TEXT_FORMATS`, and add its name to `ReadFormat`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NamedTuple

from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.io.batch import Chunk, FieldChoice, ReadOptions
from zhtk.io.columns.names import role_of
from zhtk.io.formats import doccano, json_dialects, label_studio, rasa
from zhtk.io.formats.file_head import FileHead
from zhtk.io.formats.jsonl import Dialect, json_values, jsonl_chunks, parse_jsonl, value_chunks
from zhtk.io.formats.lines import is_fasttext, line_chunks, parse_fasttext, parse_plain
from zhtk.runtime.notes import note

_HEADER_CELLS = 10  # enough to recognise a header, and few enough to be quick on a long text


class BinaryFormat(NamedTuple):
    """Says how to recognise a binary format, and how to read a file from its whole content and its name."""

    signature: bytes  # the bytes that a file in this format starts with
    read: Callable[[bytes, str, ReadOptions], Iterator[Chunk]]


class TextFormat(NamedTuple):
    """Says how to recognise a text format from the start of a file, and how to read the file."""

    matches: Callable[[FileHead], object]
    read: Callable[[FileHead], Iterator[Chunk]]


def _read_workbook(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.excel.reading import workbook_chunks

    return workbook_chunks(content, source, options)


def _read_parquet(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.formats.parquet import parquet_chunks

    return parquet_chunks(content, source, options)


def _read_json(head: FileHead, dialect: Dialect = list) -> Iterator[Chunk]:
    """Return the rows of a JSON or JSONL file. `dialect` converts another tool's objects into zhtk's records."""
    if not head.is_json:
        return jsonl_chunks(head.blocks, head.source, head.options, dialect)
    values = json_values(head.text, head.source)
    if not isinstance(head.first_value, list):
        return value_chunks(values, head.source, head.options, dialect)
    # An array of arrays, such as [["内容", "类别"], ["发票丢了", "发票"]], is a table.
    from zhtk.io.columns.table import CellBlock, table_chunks

    rows = [row if isinstance(row, list) else [row] for _, row in values]
    return table_chunks([CellBlock(rows, range(1, len(rows) + 1))], head.source, head.options)


def _read_plain_json(head: FileHead) -> Iterator[Chunk]:
    """Return the rows of JSON that shows no sign of another tool, checking for doccano's empty labels."""
    if head.options.needs.labels and not head.options.blank_labels:
        return doccano.refuse_ambiguous_empty_labels(_read_json(head))
    return _read_json(head)


def _read_label_studio(head: FileHead) -> Iterator[Chunk]:
    """Return the rows of an export. It is read twice, as a question may first be answered in its last task."""
    if head.is_json:
        tasks = (task for _, task in json_values(head.text, head.source) if isinstance(task, dict))
    else:
        batches = (parse_jsonl(block, head.source, 1, FieldChoice()) for block in head.buffer_blocks())
        tasks = (task for batch in batches for task in batch.records)
    questions = label_studio.questions_in(tasks, head.source, head.options)
    dialect = partial(label_studio.from_label_studio, questions=questions, label_field=head.options.label_field)
    return _read_json(head, dialect)


def _read_document(head: FileHead, records_in: Callable[[Record], Iterable[Record]]) -> Iterator[Chunk]:
    """Return the rows that `records_in` finds in a file that is a single JSON object."""
    records = iter(records_in(head.document))
    if (first := next(records, None)) is None:
        raise DataError(f"{head.source}: no rows were found in it. If it is in another format, give --from")
    return value_chunks(enumerate(chain([first], records), 1), head.source, head.options)


def _read_table_or_lines(head: FileHead, is_table: bool) -> Iterator[Chunk]:
    """Return the rows of a table if a separator is found, and otherwise one text for each line."""
    from zhtk.io.columns.table import table_chunks
    from zhtk.io.formats.delimited import split_cells
    from zhtk.io.formats.separator import find_separator

    options = head.options
    separator: str | None
    if options.format == "tsv" and not options.separator:
        separator = "\t"
    else:
        separator = find_separator(head.content, head.source, options, is_table)
    if separator:
        return table_chunks(split_cells(head.blocks, separator), head.source, options)
    return _read_lines(head)


def _read_lines(head: FileHead, parse: Callable[[str], Record] = parse_plain) -> Iterator[Chunk]:
    return line_chunks(head.blocks, head.source, parse)


def _record_format(matches: Callable[[Record], bool], dialect: Dialect) -> TextFormat:
    """Return a JSON format with one object for each row. `matches` is given the first object."""
    return TextFormat(lambda head: matches(head.first_record), partial(_read_json, dialect=dialect))


def _document_format(matches: Callable[[Record], bool], records_in: Callable[[Record], Iterable[Record]]) -> TextFormat:
    """Return a JSON format in which one object contains all the rows. `matches` is given that object."""
    return TextFormat(lambda head: matches(head.document), partial(_read_document, records_in=records_in))


BINARY_FORMATS = {
    "xlsx": BinaryFormat(b"PK\x03\x04", _read_workbook),
    "xls": BinaryFormat(b"\xd0\xcf\x11\xe0\xa1\xb1", _read_workbook),
    "parquet": BinaryFormat(b"PAR1\x15", _read_parquet),
}
# The first format that matches is taken. The formats that never match can be chosen only with --from.
TEXT_FORMATS = {
    "csv": TextFormat(lambda head: head.is_declared_table, partial(_read_table_or_lines, is_table=True)),
    "tsv": TextFormat(lambda head: False, partial(_read_table_or_lines, is_table=True)),
    "rasa": TextFormat(rasa.is_rasa, rasa.rasa_chunks),
    "pandas": _document_format(json_dialects.is_pandas, json_dialects.from_pandas),
    "keyed": _document_format(json_dialects.is_keyed, json_dialects.from_keyed),
    "wrapped": _document_format(json_dialects.is_wrapped, json_dialects.from_wrapped),
    "label-studio": TextFormat(lambda head: label_studio.is_label_studio(head.first_record), _read_label_studio),
    "doccano": _record_format(doccano.is_doccano, doccano.from_doccano),
    "instruction": _record_format(json_dialects.is_instruction, json_dialects.from_instruction),
    "chat": _record_format(json_dialects.is_chat, json_dialects.from_chat),
    "json": TextFormat(lambda head: head.is_json, _read_plain_json),
    "jsonl": TextFormat(lambda head: head.is_jsonl, _read_plain_json),
    "fasttext": TextFormat(lambda head: is_fasttext(head.content), partial(_read_lines, parse=parse_fasttext)),
    "lines": TextFormat(lambda head: False, _read_lines),
}
_OBVIOUS_FORMATS = {"csv", "json", "jsonl", "fasttext", "lines"}  # recognising one of these needs no note
# Files with these extensions contain records. In a folder of classes, any other file is plain text.
RECORD_EXTENSIONS = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".yml", ".yaml"}


def format_of_text(head: FileHead) -> str | None:
    """Return the name of a text file's format, or None if it is either a table or plain lines."""
    if head.options.format:
        return head.options.format
    if head.options.label_is_known and head.extension not in RECORD_EXTENSIONS and not head.options.separator:
        return _format_in_class_folder(head)
    # Text has almost no zero bytes, unless it is in UTF-16.
    if head.start.count(b"\0") > 1 + len(head.start) // 400 and not head.start.startswith(b"{"):
        raise DataError(
            f"{head.source}: this is not text, nor a format that zhtk reads. If it is UTF-16, give --encoding utf-16-le"
        )
    if head.extension in (".xlsx", ".xls") and head.start.lstrip().startswith(b"<"):
        raise DataError(f"{head.source}: this is a web page, not a workbook. Open it in Excel and save it as .xlsx")
    return next((name for name, format in TEXT_FORMATS.items() if format.matches(head)), None)


def _format_in_class_folder(head: FileHead) -> str:
    """Return the format of a text file in a folder. It is plain lines, unless it clearly has labels of its own.

    A labelled file starts with `__label__体育`, with `{"text": …, "label": …}`, or with a header such as `内容,类别`.
    """
    if is_fasttext(head.content):
        return "fasttext"
    if head.start.startswith(b'{"') and b'"label"' in head.start:
        return "jsonl"
    first_line = head.start.partition(b"\n")[0].decode(errors="replace")
    cells = re.split("[\t,]", first_line, maxsplit=_HEADER_CELLS)
    return "csv" if {"text", "label"} <= {role_of(cell, head.options) for cell in cells} else "lines"


def text_chunks(head: FileHead, format: str | None) -> Iterator[Chunk]:
    """Return the rows of a text file, in the format that `format_of_text` gave."""
    if format is None:
        return _read_table_or_lines(head, is_table=False)
    if format not in _OBVIOUS_FORMATS and not head.options.format:
        note(f"{head.source}: read in the '{format}' format. If that is wrong, give --from")
        head.options = replace(head.options, format=format)  # the note on the chosen fields depends on it
    return TEXT_FORMATS[format].read(head)
