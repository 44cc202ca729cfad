"""Helps commands to print results: tables on a terminal, and JSON in a pipe. Only the tables import rich."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TextIO

from zhtk.io.formats.jsonl import dumps
from zhtk.io.writer import Writer, write_all


def wants_table(as_json: bool, stream: TextIO | None = None) -> bool:
    """Return whether to print a table rather than JSON on `stream`, which is stdout by default."""
    return (stream or sys.stdout).isatty() and not as_json


def print_json(results: Iterable[object]) -> None:
    """Print each result as one line of JSON."""
    print_bytes(b"".join(dumps(result) + b"\n" for result in results))


def print_bytes(content: bytes, path: str | None = None) -> None:
    """Write `content` to the file `path`, or to stdout if there is no path."""
    with Writer(path, "jsonl").open_output() as file:
        write_all(file, content)


def progress_display() -> AbstractContextManager[None]:
    """Return a context manager that shows progress on stderr, if stderr is a terminal."""
    if not sys.stderr.isatty():
        return nullcontext()
    from zhtk.report.progress import live_progress

    return live_progress()
