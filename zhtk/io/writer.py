"""The one writer: batches of records to stdout or a file, in any output format."""

import errno
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from zhtk.core.errors import UsageError, ZhtkError
from zhtk.core.rows import Record
from zhtk.io import MATRIX_FORMATS, WRITE_FORMATS
from zhtk.io.batch import Batch
from zhtk.io.files.atomic import KeepOldFile, check_writable, is_stream
from zhtk.io.files.input_guard import check_output
from zhtk.io.files.source import extension
from zhtk.io.formats.jsonl import dump_lines
from zhtk.io.output_file import replacing_output
from zhtk.runtime.interrupts import uninterrupted
from zhtk.runtime.notes import note

_EXTENSIONS = {
    **{f".{name}": name for name in (*WRITE_FORMATS, *MATRIX_FORMATS, "xls", "xlsm", "xlsb", "ods", "parquet", "zhtk")},
    ".ft": "fasttext",
    ".svm": "svmlight",
    ".libsvm": "svmlight",
}
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")


class Packed(NamedTuple):
    """A batch made ready to write, which a worker process can do."""

    content: bytes
    rows: int


def format_of(path: str | None, stated: str | None) -> str:
    return stated or _EXTENSIONS.get(extension(path or ""), "jsonl")


class Writer:
    """`is_rewrite` says that it gets all that was read. `is_for_training` keeps the choice of columns in a table.

    `only_adds_fields` says that every row comes back as it was, so that a workbook can keep all else that it holds.
    `edit_name` changes the name of each column and sheet in a new table.
    """

    def __init__(
        self,
        path: str | None = None,
        format: str | None = None,
        *,
        may_be_empty: bool = False,
        is_rewrite: bool = False,
        is_for_training: bool = False,
        only_adds_fields: bool = False,
        edit_name: Callable[[str], str] = str,
    ) -> None:
        self._only_adds_fields, self.edit_name = only_adds_fields, edit_name
        self.choices: dict[str, list[Any]] = {}  # for drop-downs in a workbook, by column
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
            return Packed(dump_lines(records), len(records))
        if self.format == "fasttext":
            from zhtk.io.formats.lines import dump_fasttext

            return Packed(dump_fasttext(records), len(records))
        from zhtk.io.formats.table_output import pack_table

        return Packed(pack_table(batch, self._is_for_training), len(records))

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
                if error.errno == errno.EINVAL and sys.platform == "win32":  # how it says that the pipe is closed
                    raise BrokenPipeError from None
                raise ZhtkError(f"cannot write the output: {error.strerror}") from None
            return
        with ExitStack() as stack:
            file = stack.enter_context(replacing_output(self.path, self._is_rewrite))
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
        from zhtk.io.files.spool import spooling
        from zhtk.io.formats.table_output import TablePart, WholeTable

        counts: list[int] = []

        def contents() -> Iterator[bytes]:
            for pack in packs:
                counts.append(pack.rows)
                yield pack.content

        with spooling(TablePart) as spool:
            table = WholeTable(spool, contents(), self.edit_name)
            if self.format == "xlsx":
                table.write_workbook(file, self._only_adds_fields, self.choices)
            else:
                from zhtk.io.formats.delimited import dump_delimited

                for content in dump_delimited(table.rows(), "," if self.format == "csv" else "\t"):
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
