"""Reports are tables on a terminal and JSON in a pipe. rich is imported only for the tables."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TextIO

from zhtk.io.formats.jsonl import dumps
from zhtk.io.writer import Writer, write_all


def wants_table(as_json: bool, stream: TextIO | None = None) -> bool:
    return (stream or sys.stdout).isatty() and not as_json


def print_json(results: Iterable[object]) -> None:
    print_bytes(b"".join(dumps(result) + b"\n" for result in results))


def print_bytes(content: bytes, path: str | None = None) -> None:
    with Writer(path, "jsonl").opened() as file:
        write_all(file, content)


def showing_progress() -> AbstractContextManager[None]:
    if not sys.stderr.isatty():
        return nullcontext()
    from zhtk.report.progress import live_progress

    return live_progress()
