"""Result rows to a file or the terminal, in the format that suits it."""

import sys

from zhtk.core.errors import UsageError, listing
from zhtk.grid.rows import ResultRow
from zhtk.io.files.source import extension
from zhtk.io.writer import Writer, write_all
from zhtk.report import documents
from zhtk.report.comparison import Comparison
from zhtk.report.documents import EXTENSIONS, FIGURES, render
from zhtk.report.language import translator
from zhtk.runtime.lazy import import_extra


def format_of_report(path: str) -> str:
    if extension(path) not in EXTENSIONS:
        raise UsageError(f"cannot tell the report's format from {path}. End it in one of {listing(EXTENSIONS)}")
    if EXTENSIONS[extension(path)] in FIGURES:
        import_extra("matplotlib", "plot")
    return EXTENSIONS[extension(path)]


def write_report(rows: list[ResultRow], path: str | None, format: str | None, lang: str | None = None) -> None:
    comparison = Comparison(rows, translator(lang))
    format = format or (format_of_report(path) if path else "table" if sys.stdout.isatty() else "json")
    if format == "table":
        if path:
            raise UsageError("a table is for a terminal. For a file, use markdown")
        from zhtk.report.terminal import show

        show(documents.terminal(comparison))
    elif format in ("pdf", "png") and not path and sys.stdout.isatty():
        raise UsageError(f"{format} cannot be shown on a terminal. Add -o FILE.{format}")
    else:
        with Writer(path, format).opened() as file:
            write_all(file, render(comparison, format))
