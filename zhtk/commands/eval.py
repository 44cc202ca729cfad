import os
from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Option

from zhtk.analysis.scoring import OFF_TOPIC, Judge, Judged, Totals, judged_by
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Jobs, Lang, Threshold
from zhtk.commands.shared.printing import print_bytes, print_json, wants_table
from zhtk.commands.shared.saved_models import jobs_for, load_model
from zhtk.core.errors import UsageError
from zhtk.core.scores import Report
from zhtk.io.batch import Batch, Columns, Needs
from zhtk.io.files.atomic import check_writable
from zhtk.io.files.source import extension
from zhtk.io.formats.opening import STDIN
from zhtk.io.reader import Reader
from zhtk.io.writer import Writer
from zhtk.report.evaluation_sentences import swap_warnings, warnings_of
from zhtk.report.language import Translator, translator

if TYPE_CHECKING:
    from zhtk.analysis.swap import Pairing


@command(
    "zhtk eval -m linear.zhtk test.jsonl --errors wrong.xlsx --precision 0.95 --off-topic chat.txt\n"
    "zhtk eval -m old.zhtk -m new.zhtk test.jsonl --report swap.html"
)
def evaluate(
    *,
    paths: Annotated[
        list[str] | None, Option("--model", "-m", metavar="FILE", help="the model file; twice to compare old with new")
    ] = None,
    device: Device = "auto",
    errors: Annotated[
        str | None, Option(metavar="FILE", help="write the wrong rows here; with two models, those fixed and broken")
    ] = None,
    precision: Annotated[
        float | None,
        Option(metavar="P", min=0, max=1, help="find the threshold at which this share of answers is right"),
    ] = None,
    threshold: Threshold = None,
    off_topic: Annotated[
        str | None, Option(metavar="FILE", help="a file of texts, or a class, for which no answer is the right one")
    ] = None,
    page: Annotated[str | None, Option("--report", metavar="FILE", help="write a page for people: .html")] = None,
    lang: Lang = None,
    as_json: AsJson = False,
    jobs: Jobs = None,
    rows_in: Input,
) -> None:
    """Score a model on labelled rows or, without -m, the rows' `pred` against their `label`. Every labelled row
    counts: a null `pred`, or a class that the model never saw, is an error.

    With two models, test whether the second is really better, and list the classes that got worse.
    There is no verdict if rows that a model was trained on decide it.
    """
    paths = paths or []
    if len(paths) > 2:
        raise UsageError("eval compares two models at most. To rank more, pipe each one's eval into zhtk report")
    if page:
        if extension(page) not in (".html", ".htm"):
            raise UsageError("--report writes a web page, so end its name in .html")
        check_writable(page)
    stray_file = off_topic if off_topic and os.path.exists(off_topic) else None
    models = [load_model(path, device) for path in paths]
    rules = Judge(None, threshold, OFF_TOPIC if stray_file else off_topic)
    totals = [Totals(rules._replace(model=model)) for model in models] or [Totals(rules)]
    sink, pairing = Writer(errors, may_be_empty=True) if errors else None, None
    if len(models) == 2:
        from zhtk.analysis.swap import Pairing

        pairing = Pairing()
    reports: list[Report] = []

    def rows_to_write() -> Iterator[Batch]:
        yield from _judge_all(totals, pairing, rows_in, stray_file, jobs, keeps_rows=bool(sink or page or pairing))
        reports.extend(one.report(precision) for one in totals)  # here, so that a failure leaves the old file of errors

    if sink:
        sink.write(map(sink.pack, rows_to_write()))
    else:
        deque(rows_to_write(), maxlen=0)
    for scores, path, model in zip(reports, paths, models, strict=False):
        scores.update({"model": path, "kind": model.classifier.kind, "steps": str(model.recipe)})
    for scores in reports:
        scores["warnings"] = warnings_of(scores, Translator("en"))
    swap = pairing.result(totals, reports) if pairing else None
    if swap:
        swap["warnings"] = swap_warnings(swap, Translator("en"))
    if page:
        from zhtk.report.evaluation_page import evaluation_page, swap_page

        rest = totals[-1].examples(), rows_in.files or [], translator(lang)
        print_bytes((swap_page(swap, *rest) if swap else evaluation_page(reports[0], *rest)).encode(), page)
    if wants_table(as_json):
        from zhtk.report import evaluation as tables
        from zhtk.report import terminal

        terminal.show(tables.comparison(swap) if swap else tables.evaluation(reports[0]))
    else:
        print_json([swap or reports[0]])


def _judge_all(
    totals: list[Totals],
    pairing: "Pairing | None",
    rows_in: Input,
    strays: str | None,
    jobs: int | None,
    keeps_rows: bool,
) -> Iterator[Batch]:
    """Yields the rows for --errors."""
    judges = [one.judge for one in totals]
    newest = judges[-1].model
    for judge in judges:
        jobs = jobs_for(judge.model, jobs)
    # Each model reads the text from the columns that it was trained on, and both read the newer one's label.
    columns = [
        newest.columns._replace(text=judge.model.columns.text) if newest and judge.model else None for judge in judges
    ]
    other_file = Input([strays], on_error=rows_in.on_error) if strays else None
    for source in filter(None, [rows_in, other_file]):
        task = partial(_judge, is_stray=source is other_file, keeps_rows=keeps_rows)
        if columns[0] == columns[-1] or STDIN in (source.files or [STDIN]):
            results = _reader(source, columns[-1]).map(partial(task, judges), jobs)
        else:
            each = (
                _reader(source, own).map(partial(task, [judge])) for judge, own in zip(judges, columns, strict=True)
            )
            results = ([one for (one,) in both] for both in zip(*each, strict=True))
        for judged in results:
            for total, one in zip(totals, judged, strict=True):
                total.add(one)
            if keeps_rows:
                yield pairing.add(*judged) if pairing else judged[0].wrong


def _reader(source: Input, columns: Columns | None) -> Reader:
    needs = Needs(text=columns is not None, labels=True, test_split_only=True)
    return source.reader(needs, columns)


def _judge(judges: list[Judge], batch: Batch, is_stray: bool, keeps_rows: bool) -> list[Judged]:
    """Rows are slow to send between processes, so they go only where they are wanted."""
    if is_stray:
        batch = replace(batch, records=[record | {"label": OFF_TOPIC} for record in batch.records])
    found = [judged_by(judge, batch) for judge in judges]
    return found if keeps_rows else [one._replace(batch=one.batch.only([])) for one in found]
