"""A comparison as a terminal report, Markdown, LaTeX or CSV."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

from zhtk.grid.rows import ResultRow
from zhtk.io.delimited import dump_delimited
from zhtk.report.comparison import Comparison, model_of, plain_steps
from zhtk.report.text import printable

if TYPE_CHECKING:
    from rich.console import RenderableType

ReportFormat = Literal["table", "json", "markdown", "latex", "csv", "html"]
EXTENSIONS = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".html": "html", ".htm": "html", ".jsonl": "json"}

_CSV_COLUMNS = (
    "name baseline macro_f1 macro_f1_sd accuracy accuracy_sd delta p significant tied_with_best test_macro_f1 "
    "test_accuracy vocab features train_seconds test_seconds steps_seconds error"
)
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "±": r"$\pm$",
    "≈": r"$\approx$",
    "[": "{[}",
    "*": "{*}",
}


def terminal(rows: list[ResultRow]) -> Iterator["RenderableType"]:
    from rich.console import Group

    from zhtk.report.terminal import CommandLine, table, text

    def styled(row: list[str]) -> list[object]:
        real = {"+": "green", "-": "red"}
        weight = "bold" if row[-1] == "best" else ""
        return [text(cell, f"{weight} {real.get(cell[0], '')}" if cell.endswith("*") else weight) for cell in row]

    comparison = Comparison(rows)
    for part in comparison.tables():
        yield Group(
            table(part.headers, map(styled, part.rows), part.title), *[text(part.legend, "dim")] * bool(part.legend)
        )
    for advice in comparison.advice():
        yield Group(text(advice.sentence), *([CommandLine(advice.command)] if advice.command else []))


def markdown(comparison: Comparison) -> Iterator[str]:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))

    for table in comparison.tables():
        yield f"## {table.title}\n"
        yield "| " + " | ".join(escape(header.removeprefix(">")) for header in table.headers) + " |"
        yield "| " + " | ".join("--:" if header.startswith(">") else "---" for header in table.headers) + " |"
        yield from ("| " + " | ".join(map(escape, row)) + " |" for row in table.rows)
        yield f"\n{escape(table.legend)}\n" if table.legend else ""
    yield "## Recommendation\n"
    for advice in comparison.advice():
        yield escape(advice.sentence) + (f"\n\n    {printable(advice.command)}\n" if advice.command else "\n")


def latex(comparison: Comparison) -> Iterator[str]:
    def escape(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in printable(text)).replace("--", "-{}-")

    yield r"% Needs \usepackage{booktabs}, and ctex for Chinese text."
    for table in comparison.tables():
        yield f"\\begin{{table}}\n\\centering\n\\caption{{{escape(f'{table.title}. {table.legend}'.strip())}}}"
        alignments = "".join("r" if header.startswith(">") else "l" for header in table.headers)
        yield f"\\begin{{tabular}}{{{alignments}}}\n\\toprule"
        yield " & ".join(escape(header.removeprefix(">")) for header in table.headers) + " \\\\\n\\midrule"
        yield from (" & ".join(map(escape, row)) + r" \\" for row in table.rows)
        yield "\\bottomrule\n\\end{tabular}\n\\end{table}\n"


def render(rows: list[ResultRow], format: str) -> bytes:
    if format == "json":
        from zhtk.io.jsonl import dump_lines

        return dump_lines(list(map(dict, rows)))
    if format == "csv":
        names = [name for name in _CSV_COLUMNS.split() if any(name in row for row in rows)]
        cells = ([model_of(row), " | ".join(plain_steps(row)), *map(row.get, names)] for row in rows)
        return b"".join(dump_delimited(iter([["model", "steps", *names], *cells]), ","))
    from zhtk.report.page import page

    lines = {"markdown": markdown, "latex": latex, "html": page}[format](Comparison(rows))
    return ("\n".join(lines).rstrip() + "\n").encode()
