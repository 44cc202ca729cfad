"""Writes the answered records to the file of `serve --log`."""

from typing import BinaryIO

from zhtk.core.rows import Record
from zhtk.io.formats.jsonl import dump_lines
from zhtk.runtime.notes import note
from zhtk.text.masking.records import masked_record


def write_log(file: BinaryIO, records: list[Record]) -> None:
    """Append the records, with identifiers masked in every field. A failure to write does not fail the request."""
    try:
        file.write(dump_lines([masked_record(_without_explanation(record)) for record in records]))
    except OSError as error:
        note(f"cannot write the log: {error.strerror}")


def _without_explanation(record: Record) -> Record:
    """Return the record without its explanation, which can contain pieces of an identifier, too short to mask."""
    return {name: value for name, value in record.items() if name != "explanation"}
