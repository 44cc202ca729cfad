"""The one writer: batches of records to stdout or a file, in any output format."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO, NamedTuple, cast

from zhtk.errors import UsageError, ZhtkError
from zhtk.interrupts import uninterrupted
from zhtk.io import MATRIX_FORMATS, WRITE_FORMATS
from zhtk.io.atomic import KeepOldFile, check_writable, replacing
from zhtk.io.batch import Batch
from zhtk.io.formats import extension
from zhtk.io.jsonl import dump_lines, dumps
from zhtk.io.records import field_names
from zhtk.labels import shown
from zhtk.notes import note
from zhtk.rows import Record

_EXTENSIONS = {
    **{f".{name}": name for name in (*WRITE_FORMATS, *MATRIX_FORMATS, "xls", "parquet", "zhtk")},
    ".ft": "fasttext",
    ".svm": "svmlight",
    ".libsvm": "svmlight",
}
_CONTROL = re.compile(rb"[\0-\x08\x0b\x0c\x0e-\x1f\x7f]|\r(?!\n)|\xc2[\x80-\x9f]")


class Packed(NamedTuple):
    """A batch made ready to write, which a worker process can do."""

    content: bytes
    rows: int
    columns: dict[str, str]  # zhtk's name, and the user's


def format_of(path: str | None, stated: str | None) -> str:
    return stated or _EXTENSIONS.get(extension(path or ""), "jsonl")


class Writer:
    def __init__(self, path: str | None = None, format: str | None = None, may_be_empty: bool = False) -> None:
        self.may_be_empty = may_be_empty
        self.path = None if path == "-" else path
        self.format = format_of(path, format)
        if not format and self.format not in WRITE_FORMATS:
            raise UsageError(f"cannot write records as {self.format}. Use {', '.join(WRITE_FORMATS)}")
        if self.format in ("xlsx", "npz") and not self.path and sys.stdout.isatty():
            raise UsageError(f"{self.format} cannot be shown on a terminal. Add -o FILE.{self.format}")
        if self.path:
            check_writable(self.path)

    def pack(self, batch: Batch) -> Packed:
        records = batch.records
        if self.format == "jsonl":
            return Packed(dump_lines(records), len(records), {})
        if self.format == "fasttext":
            from zhtk.io.lines import dump_fasttext

            return Packed(dump_fasttext(records), len(records), {})
        import pickle

        # People read tables, so they get their own column names back.
        own = {ours: theirs for theirs, ours in batch.renamed.items()}
        names = field_names(records)
        rows = [[_cell(record.get(name)) for name in names] for record in records]
        _join_labels(rows, records, names, batch.label_sep)
        return Packed(pickle.dumps((names, rows)), len(records), {name: own.get(name, name) for name in names})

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
            file = stack.enter_context(replacing(self.path))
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
        if not rows and not self.may_be_empty and self.path and os.path.isfile(self.path):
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
        is_ours = name in ("label", "pred") or (name == "score" and "pred" in names)
        for row, record in zip(rows, records, strict=True) if is_ours else ():
            if isinstance(value := record.get(name), list):
                row[column] = shown(value, separator or ";")


def _cell(value: Any) -> Any:
    if isinstance(value, list | dict):
        return dumps(value).decode()
    return None if isinstance(value, float) and value - value != 0 else value
