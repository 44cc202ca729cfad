"""Formats the results of `zhtk grid` as a terminal report, Markdown, LaTeX or CSV."""

import re
import shutil
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from zhtk.grid.result_row import ResultRow
from zhtk.io.formats.delimited import dump_delimited
from zhtk.io.formats.jsonl import dump_lines
from zhtk.report.grid_comparison import Comparison, model_of, plain_steps
from zhtk.report.plain_table import Table
from zhtk.report.terminal_escapes import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

ReportFormat = Literal["table", "json", "markdown", "latex", "csv", "html", "svg", "pdf", "png"]
FIGURES = ("svg", "pdf", "png")
EXTENSIONS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html", ".htm": "html", ".jsonl": "json"}
EXTENSIONS |= {f".{name}": name for name in FIGURES}
_NARROW_TERMINAL = 110  # columns; on a narrower terminal, tables leave out some details
_LATEX_ROWS_PER_PAGE = 36

_CSV_COLUMNS = (
    "name default_steps baseline macro_f1 macro_f1_sd accuracy accuracy_sd delta delta_low delta_high p significant "
    "tied_with_best test_macro_f1 test_accuracy vocab features train_seconds test_seconds steps_seconds data "
    "training_rows rows error"
)
_LATEX_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "…": r"\ldots{}",
    "→": r"$\rightarrow$",
    "–": "--",
    "[": "{[}",
    "*": "{*}",
}


def terminal_report(comparison: Comparison) -> Iterator["RenderableType"]:
    """Yield the parts of the report for a terminal."""
    from rich.console import Group

    from zhtk.report.terminal import CommandLine, table, text

    def styled(row: list[str]) -> list[object]:
        colour_of_sign = {"+": "green", "-": "red"}
        weight = "bold" if row[-1] == comparison.t("best") else ""
        return [
            text(cell, f"{weight} {colour_of_sign.get(cell[0], '')}" if cell.endswith("*") else weight) for cell in row
        ]

    yield Group(*map(text, comparison.description()))
    for part in comparison.tables(
        is_narrow=sys.stdout.isatty() and shutil.get_terminal_size().columns < _NARROW_TERMINAL
    ):
        legend = [text(part.legend, "dim")] if part.legend else []
        yield Group(table(part.headers, map(styled, part.rows), part.title), *legend)
    for advice in comparison.advice():
        yield Group(text(advice.sentence), *([CommandLine(advice.command)] if advice.command else []))


def _markdown_lines(comparison: Comparison) -> Iterator[str]:
    """Yield the lines of the report in Markdown."""

    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))

    yield from (f"{escape(sentence)}\n" for sentence in comparison.description())
    for table in [*comparison.matrices(), *comparison.tables()]:
        yield f"## {table.title}\n"
        yield "| " + " | ".join(escape(header.removeprefix(">")) for header in table.headers) + " |"
        yield "| " + " | ".join("--:" if header.startswith(">") else "---" for header in table.headers) + " |"
        yield from ("| " + " | ".join(map(escape, row)) + " |" for row in table.rows)
        yield f"\n{escape(table.legend)}\n" if table.legend else ""
    yield f"## {comparison.t('Recommendation')}\n"
    for advice in comparison.advice():
        yield escape(advice.sentence) + (f"\n\n    {printable(advice.command)}\n" if advice.command else "\n")


def _latex_lines(comparison: Comparison) -> Iterator[str]:
    """Yield the report's tables in LaTeX.

    Each caption repeats the description of the data, because a table may be copied without the others.
    """

    def escape(text: str) -> str:
        # LaTeX would turn the `--` of an option into a dash, so `{}` goes between the hyphens, after the escaping.
        text = printable(text).replace("--", "-\0-")
        return "".join(_LATEX_ESCAPES.get(character, character) for character in text).replace("\0", "{}")

    yield r"% Needs \usepackage{booktabs}, and ctex for Chinese text."
    for table in [*comparison.matrices(), *comparison.tables(is_narrow=True)]:
        caption = escape(" ".join([f"{table.title}.", *comparison.description(), table.legend]).strip())
        columns = "".join(_latex_column(table, column) for column in range(len(table.headers)))
        for start in range(0, len(table.rows), _LATEX_ROWS_PER_PAGE):
            yield f"\\begin{{table}}[htbp]\n\\centering\\footnotesize\n\\caption{{{caption}}}"
            yield f"\\begin{{tabular}}{{{columns}}}\n\\toprule"
            yield " & ".join(escape(header.removeprefix(">")) for header in table.headers) + " \\\\\n\\midrule"
            yield from (
                " & ".join(map(escape, row)) + r" \\" for row in table.rows[start : start + _LATEX_ROWS_PER_PAGE]
            )
            yield "\\bottomrule\n\\end{tabular}\n\\end{table}\n"


def _latex_column(table: Table, column: int) -> str:
    """Return the LaTeX type of a column: right-aligned for numbers, and wrapped for long text."""
    if table.headers[column].startswith(">"):
        return "r"
    return r"p{0.26\linewidth}" if any(len(row[column]) > 24 for row in table.rows) else "l"


def _csv_file(rows: list[ResultRow]) -> bytes:
    bounds = (dict(zip(("delta_low", "delta_high"), row.get("delta_ci") or (), strict=False)) for row in rows)
    flat = [{**row, **fields} for row, fields in zip(rows, bounds, strict=True)]
    names = [name for name in _CSV_COLUMNS.split() if any(name in row for row in flat)]
    cells = (
        [model_of(row), " | ".join(plain_steps(row)), *map(fields.get, names)]
        for row, fields in zip(rows, flat, strict=True)
    )
    return b"".join(dump_delimited(iter([["model", "steps", *names], *cells]), ","))


def render(comparison: Comparison, format: str) -> bytes:
    """Return the content of a report file, in any format except `table`."""
    if format == "json":
        return dump_lines(list(map(dict, comparison.all_rows)))
    if format == "csv":
        return _csv_file(comparison.all_rows)
    if format in FIGURES:
        from zhtk.report.grid_charts import combined_figure

        return combined_figure(comparison, format)
    if format == "html":
        from zhtk.report.grid_page import grid_page

        return grid_page(comparison).encode()
    lines = _markdown_lines(comparison) if format == "markdown" else _latex_lines(comparison)
    return ("\n".join(lines).rstrip() + "\n").encode()
