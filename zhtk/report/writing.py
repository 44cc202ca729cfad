"""Result rows to a file or the terminal, in the format that suits it."""

import sys

from zhtk.core.errors import UsageError, listing
from zhtk.grid.rows import ResultRow
from zhtk.io.source import extension
from zhtk.io.writer import Writer, write_all
from zhtk.report import documents
from zhtk.report.documents import EXTENSIONS, render


def format_of_report(path: str) -> str:
    if extension(path) not in EXTENSIONS:
        raise UsageError(f"cannot tell the report's format from {path}. End it in one of {listing(EXTENSIONS)}")
    return EXTENSIONS[extension(path)]


def write_report(rows: list[ResultRow], path: str | None, format: str | None) -> None:
    format = format or (format_of_report(path) if path else "table" if sys.stdout.isatty() else "json")
    if format == "table":
        if path:
            raise UsageError("a table is for a terminal. For a file, use markdown")
        from zhtk.report.terminal import show

        show(documents.terminal(rows))
    else:
        with Writer(path, format).opened() as file:
            write_all(file, render(rows, format))
