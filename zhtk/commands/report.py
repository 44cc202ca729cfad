"""Defines `zhtk report`, which formats saved results."""

from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Files, Lang
from zhtk.core.errors import DataError
from zhtk.io.batch import RAW_ROWS, ReadOptions
from zhtk.io.reader import Reader
from zhtk.report.grid_formats import ReportFormat
from zhtk.report.grid_output import write_report
from zhtk.report.read_results import read_results


@command(
    "zhtk grid q.jsonl -o results.jsonl && zhtk report results.jsonl -o results.html\n"
    "for kind in lr svm nb; do zhtk train q.jsonl --model $kind; done | zhtk report"
)
def report(
    files: Files = None,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="FILE", help="write to this file; its extension sets the format")
    ] = None,
    to: Annotated[
        ReportFormat | None,
        Option(metavar="FORMAT", help="the output format: table, json, markdown, latex, csv, html, svg, pdf or png"),
    ] = None,
    lang: Lang = None,
    as_json: AsJson = False,
) -> None:
    """Format results as a table, Markdown, LaTeX, CSV, a self-contained HTML page or a figure.

    The input is the JSON output of 'zhtk grid'. It can also be the output of 'zhtk train' and 'zhtk eval', from a loop
    of your own.
    """
    source = Reader(files or [], ReadOptions(needs=RAW_ROWS))
    try:
        write_report(read_results(source), output, "json" if as_json else to, lang)
    except (KeyError, TypeError) as error:
        raise DataError(f"the rows are not as zhtk grid, train or eval wrote them ({error!r})") from None
