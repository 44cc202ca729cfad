"""Chooses the format of a `zhtk grid` or `zhtk report` report, and writes it to a file or to stdout."""

import sys

from zhtk.core.errors import UsageError, join_names
from zhtk.grid.result_row import ResultRow
from zhtk.io.files.source import extension
from zhtk.io.writer import Writer, write_all
from zhtk.report.grid_comparison import Comparison
from zhtk.report.grid_formats import EXTENSIONS, FIGURES, render, terminal_report
from zhtk.report.language import translator
from zhtk.runtime.lazy import import_extra


def format_of_report(path: str) -> str:
    """Return the format that the file's extension names. For a figure, also check that matplotlib is installed."""
    if extension(path) not in EXTENSIONS:
        raise UsageError(f"cannot tell the report's format from {path}. End it in one of {join_names(EXTENSIONS)}")
    if EXTENSIONS[extension(path)] in FIGURES:
        import_extra("matplotlib", "plot")
    return EXTENSIONS[extension(path)]


def write_report(rows: list[ResultRow], path: str | None, format: str | None, lang: str | None = None) -> None:
    """Write the report to `path`, or to stdout.

    If `format` is None, the file's extension decides. On stdout, the default is a table for a terminal, and JSON
    otherwise.
    """
    comparison = Comparison(rows, translator(lang))
    if not format and path:
        format = format_of_report(path)
    elif not format:
        format = "table" if sys.stdout.isatty() else "json"
    if format == "table":
        if path:
            raise UsageError("a table is for a terminal. For a file, use markdown")
        from zhtk.report.terminal import show

        show(terminal_report(comparison))
    elif format in ("pdf", "png") and not path and sys.stdout.isatty():
        raise UsageError(f"{format} cannot be shown on a terminal. Add -o FILE.{format}")
    else:
        with Writer(path, format).open_output() as file:
            write_all(file, render(comparison, format))
