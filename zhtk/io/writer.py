"""The one writer: batches of records to stdout or a file, in any output format."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from zhtk.core.errors import UsageError, ZhtkError
from zhtk.core.labels import NO_LABELS_CELL, shown
from zhtk.core.rows import Record
from zhtk.io import MATRIX_FORMATS, WRITE_FORMATS
from zhtk.io.atomic import KeepOldFile, check_writable, is_stream, replacing
from zhtk.io.batch import COLUMNS_FIELD, Batch
from zhtk.io.fields import is_found_again
from zhtk.io.formats import extension
from zhtk.io.jsonl import dump_lines, dumps
from zhtk.io.protection import check_output
from zhtk.io.records import field_names
from zhtk.runtime.interrupts import uninterrupted
from zhtk.runtime.notes import note

_EXTENSIONS = {
    **{f".{name}": name for name in (*WRITE_FORMATS, *MATRIX_FORMATS, "xls", "parquet", "zhtk")},
    ".ft": "fasttext",
    ".svm": "svmlight",
    ".libsvm": "svmlight",
}
_TAKEN_NAMES = ("text", "label", "text_orig", "label_orig")
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")


class Packed(NamedTuple):
    """A batch made ready to write, which a worker process can do."""

    content: bytes
    rows: int
    columns: dict[str, str]  # zhtk's name, and the user's


def format_of(path: str | None, stated: str | None) -> str:
    return stated or _EXTENSIONS.get(extension(path or ""), "jsonl")


class Writer:
    """`is_rewrite` says that it gets all that was read. `is_for_training` keeps the choice of columns in a table."""

    def __init__(
        self,
        path: str | None = None,
        format: str | None = None,
        *,
        may_be_empty: bool = False,
        is_rewrite: bool = False,
        is_for_training: bool = False,
    ) -> None:
        self.may_be_empty, self._is_for_training = may_be_empty, is_for_training
        self.path = None if path == "-" else path
        self.format = format_of(path, format)
        self._is_rewrite = is_rewrite and self.format in ("jsonl", "csv", "tsv")  # the others drop fields or formats
        if not format and self.format not in WRITE_FORMATS:
            raise UsageError(f"cannot write records as {self.format}. Use {', '.join(WRITE_FORMATS)}")
        if self.format in ("xlsx", "npz") and not self.path and sys.stdout.isatty():
            raise UsageError(f"{self.format} cannot be shown on a terminal. Add -o FILE.{self.format}")
        if self.path:
            check_writable(self.path, self._is_rewrite)
        elif is_rewrite:
            check_output(1)  # with `>> FILE` it would read its own output, without end

    def pack(self, batch: Batch) -> Packed:
        records = batch.records
        if self.format == "jsonl":
            return Packed(dump_lines(records), len(records), {})
        if self.format == "fasttext":
            from zhtk.io.lines import dump_fasttext

            return Packed(dump_fasttext(records), len(records), {})
        import pickle

        header = self._header(batch)
        names = list(header)
        rows = [[_cell(record.get(name)) for name in names] for record in records]
        _join_labels(rows, records, names, batch.choice.columns.label_sep)
        return Packed(pickle.dumps((names, rows)), len(records), header)

    def _header(self, batch: Batch) -> dict[str, str]:
        """Each field to write, and its column's name. People read tables, so they get their own names back."""
        names, columns = field_names(batch.records), batch.choice.columns
        own = {ours: theirs for theirs, ours in batch.choice.renamed.items() if ours in _TAKEN_NAMES}
        for role, name in ("text", columns.text), ("label", columns.label):
            if name and name not in names:
                own[role] = name
        header = {name: own.get(name, name) for name in names}
        is_plain = is_found_again(columns, list(header.values())) and not columns.label_sep
        if any(columns) and (is_plain or not (self._is_for_training or "_steps" in names)):
            header.pop(COLUMNS_FIELD, None)
        return header

    def edit_and_pack(self, edit: Callable[[list[Record]], None], batch: Batch) -> Packed:
        edit(batch.records)
        return self.pack(batch)

    def write(self, packs: Iterable[Packed]) -> int:
        """Returns the number of rows."""
        with self.opened() as file:
            return self.write_to(file, packs)
        return 0

    @contextmanager
    def opened(self) -> Iterator[BinaryIO]:
        if self.path is None:
            try:
                yield sys.stdout.buffer
            except BrokenPipeError:
                raise
            except OSError as error:
                raise ZhtkError(f"cannot write the output: {error.strerror}") from None
            return
        with ExitStack() as stack:
            file = stack.enter_context(replacing(self.path, self._is_rewrite))
            if self.path.lower().endswith(".gz"):
                from gzip import GzipFile

                file = cast(BinaryIO, stack.enter_context(GzipFile("", "wb", 6, file, mtime=0)))
            yield file

    def write_to(self, file: BinaryIO, packs: Iterable[Packed]) -> int:
        if self.format in ("jsonl", "fasttext"):
            rows = 0
            for pack in packs:
                write_all(file, pack.content)
                rows += pack.rows
        else:
            rows = self._write_table(file, packs)
        if not rows and not self.may_be_empty and self.path and os.path.isfile(self.path) and not is_stream(self.path):
            note(f"there are no rows to write, so {self.path} is left as it was")
            raise KeepOldFile
        return rows

    def _write_table(self, file: BinaryIO, packs: Iterable[Packed]) -> int:
        import pickle
        from tempfile import SpooledTemporaryFile

        # The last row may bring a new column, so the rows wait here until the header is known.
        with SpooledTemporaryFile(8 << 20) as spool:
            header: dict[str, str] = {}
            counts = []
            for pack in packs:
                spool.write(pack.content)
                header |= {name: shown for name, shown in pack.columns.items() if name not in header}
                counts.append(pack.rows)
            spool.seek(0)

            def table() -> Iterator[list[Any]]:
                yield from [list(header.values())] if header else []
                for _ in counts:
                    columns, rows = pickle.load(spool)
                    if columns != list(header):
                        rows = (list(map(dict(zip(columns, row, strict=True)).get, header)) for row in rows)
                    yield from rows

            if self.format == "xlsx":
                from zhtk.io.workbook import write_workbook

                write_workbook(file, table())
            else:
                from zhtk.io.delimited import dump_delimited

                for content in dump_delimited(table(), "," if self.format == "csv" else "\t"):
                    write_all(file, content)
        return sum(counts)


def write_all(file: BinaryIO, content: bytes) -> None:
    if file.isatty():  # users' text must not drive the terminal
        content = _CONTROL.sub(lambda control: b"\\u%04x" % control[0][-1], content)
    rest = memoryview(content)
    with uninterrupted():
        while rest:  # an unbuffered stdout may take only a part
            rest = rest[file.write(rest) :]
        file.flush()


def _join_labels(rows: list[list[Any]], records: list[Record], names: list[str], separator: str | None) -> None:
    """Several labels go in one cell as a person would type them, and as --label-sep reads them."""
    for column, name in enumerate(names):
        if name not in ("label", "pred") and not (name == "score" and "pred" in names):
            continue
        for row, record in zip(rows, records, strict=True):
            if isinstance(value := record.get(name), list):
                row[column] = shown(value, separator or ";") if value or name != "label" else NO_LABELS_CELL


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return dumps(value).decode()
    return None if isinstance(value, float) and value - value != 0 else value
