"""Defines `zhtk stats`, which describes a data set."""

from typing import Annotated

from typer import Option

from zhtk.analysis.corpus import read_corpus
from zhtk.analysis.stats import describe
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Input, Jobs
from zhtk.commands.shared.printing import print_json, wants_table
from zhtk.io.batch import Needs
from zhtk.runtime.parallel import usable_cores
from zhtk.text.segmenter import Segmenter


@command("zhtk stats 工单.xlsx\nzhtk run 'seg | stop | desym' q.jsonl | zhtk stats")
def stats(
    *,
    top: Annotated[int, Option(metavar="N", min=1, help="how many tokens to list")] = 10,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Describe a data set: the size of each class, text lengths, the vocabulary, and the typical tokens of each class.
    It also counts empty rows, repeated rows, and texts with conflicting labels.

    Rows that have no tokens are first split into words, as by 'zhtk seg'.
    """
    source = rows_in.reader(Needs(labels=True, reports_columns=True))
    statistics = describe(read_corpus(source, Segmenter(), jobs or usable_cores()), top)
    if wants_table(as_json):
        from zhtk.report import terminal
        from zhtk.report.dataset_summaries import stats_report

        terminal.show(stats_report(statistics))
    else:
        print_json([statistics])
