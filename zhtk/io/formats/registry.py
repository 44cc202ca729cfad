"""The table of formats. A new one is a row here, and its name in `ReadFormat`."""

import re
from collections.abc import Callable, Iterable, Iterator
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
    magic: bytes
    read: Callable[[bytes, str, ReadOptions], Iterator[Chunk]]


class TextFormat(NamedTuple):
    fits: Callable[[FileHead], object]
    read: Callable[[FileHead], Iterator[Chunk]]


def _workbook(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.excel.reading import workbook_chunks

    return workbook_chunks(content, source, options)


def _parquet(content: bytes, source: str, options: ReadOptions) -> Iterator[Chunk]:
    from zhtk.io.formats.parquet import parquet_chunks

    return parquet_chunks(content, source, options)


def _json(head: FileHead, dialect: Dialect = list) -> Iterator[Chunk]:
    if not head.is_json:
        return jsonl_chunks(head.blocks, head.source, head.options, dialect)
    values = json_values(head.text, head.source)
    if not isinstance(head.first_value, list):
        return value_chunks(values, head.source, head.options, dialect)
    from zhtk.io.columns.table import Cells, table_chunks

    rows = [row if isinstance(row, list) else [row] for _, row in values]
    return table_chunks([Cells(rows, range(1, len(rows) + 1))], head.source, head.options)


def _plain_json(head: FileHead) -> Iterator[Chunk]:
    if head.options.needs.labels and not head.options.blank_labels:
        return doccano.refuse_ambiguous_empty_labels(_json(head))
    return _json(head)


def _label_studio(head: FileHead) -> Iterator[Chunk]:
    """Return the rows of an export. It is gone through twice, as a question may first be answered in its last task."""
    if head.is_json:
        tasks = (task for _, task in json_values(head.text, head.source) if isinstance(task, dict))
    else:
        batches = (parse_jsonl(block, head.source, 1, FieldChoice()) for block in head.buffer_blocks())
        tasks = (task for batch in batches for task in batch.records)
    questions = label_studio.questions_in(tasks, head.source, head.options)
    dialect = partial(label_studio.from_label_studio, questions=questions, label_field=head.options.label_field)
    return _json(head, dialect)


def _document(head: FileHead, records_in: Callable[[Record], Iterable[Record]]) -> Iterator[Chunk]:
    records = iter(records_in(head.document))
    if (first := next(records, None)) is None:
        raise DataError(f"{head.source}: no rows were found in it. See --from")
    return value_chunks(enumerate(chain([first], records), 1), head.source, head.options)


def _table_or_lines(head: FileHead, is_table: bool) -> Iterator[Chunk]:
    from zhtk.io.columns.table import table_chunks
    from zhtk.io.formats.delimited import find_separator, split_cells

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


BINARY_FORMATS = {
    "xlsx": BinaryFormat(b"PK\x03\x04", _workbook),
    "xls": BinaryFormat(b"\xd0\xcf\x11\xe0\xa1\xb1", _workbook),
    "parquet": BinaryFormat(b"PAR1\x15", _parquet),
}
# The first that fits is taken.
TEXT_FORMATS = {
    "csv": TextFormat(lambda head: head.is_named_table, partial(_table_or_lines, is_table=True)),
    "tsv": TextFormat(lambda head: False, partial(_table_or_lines, is_table=True)),
    "rasa": TextFormat(rasa.is_rasa, rasa.rasa_chunks),
    "pandas": _one_document(json_dialects.is_pandas, json_dialects.from_pandas),
    "keyed": _one_document(json_dialects.is_keyed, json_dialects.from_keyed),
    "wrapped": _one_document(json_dialects.is_wrapped, json_dialects.from_wrapped),
    "label-studio": TextFormat(lambda head: label_studio.is_label_studio(head.first_record), _label_studio),
    "doccano": _records(doccano.is_doccano, doccano.from_doccano),
    "instruction": _records(json_dialects.is_instruction, json_dialects.from_instruction),
    "chat": _records(json_dialects.is_chat, json_dialects.from_chat),
    "json": TextFormat(lambda head: head.is_json, _plain_json),
    "jsonl": TextFormat(lambda head: head.is_jsonl, _plain_json),
    "fasttext": TextFormat(lambda head: is_fasttext(head.content), partial(_lines, parse=parse_fasttext)),
    "lines": TextFormat(lambda head: False, _lines),
}
_PLAIN = {"csv", "json", "jsonl", "fasttext", "lines"}
# In a folder of classes, a file of any other extension is plain text.
RECORD_EXTENSIONS = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xls", ".parquet", ".yml", ".yaml"}


def format_of_text(head: FileHead) -> str | None:
    """None where only the separators can tell a table from plain lines."""
    if head.options.format:
        return head.options.format
    if head.options.label_is_known and head.extension not in RECORD_EXTENSIONS and not head.options.separator:
        return _format_in_class_folder(head)
    if head.start.count(b"\0") > 1 + len(head.start) // 400 and not head.start.startswith(b"{"):
        raise DataError(f"{head.source}: not text, nor a format that zhtk reads. For UTF-16, try --encoding utf-16-le")
    if head.extension in (".xlsx", ".xls") and head.start.lstrip().startswith(b"<"):
        raise DataError(f"{head.source}: this is a web page named as a workbook. Open it in Excel and save it as .xlsx")
    return next((name for name, format in TEXT_FORMATS.items() if format.fits(head)), None)


def _format_in_class_folder(head: FileHead) -> str:
    """Return the format of a text file in a folder. It is plain lines, unless it plainly has labels of its own."""
    if is_fasttext(head.content):
        return "fasttext"
    if head.start.startswith(b'{"') and b'"label"' in head.start:
        return "jsonl"
    first_line = head.start.partition(b"\n")[0].decode(errors="replace")
    cells = re.split("[\t,]", first_line, maxsplit=_HEADER_CELLS)
    return "csv" if {"text", "label"} <= {role_of(cell, head.options) for cell in cells} else "lines"


def text_chunks(head: FileHead, format: str | None) -> Iterator[Chunk]:
    if format is None:
        return _table_or_lines(head, is_table=False)
    if format not in _PLAIN and not head.options.format:
        note(f"{head.source}: read in the '{format}' format. For another, give --from")
    return TEXT_FORMATS[format].read(head)
