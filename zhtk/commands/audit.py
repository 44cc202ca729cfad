from typing import Annotated, Any

import numpy as np
from typer import Option

from zhtk.analysis import unsure
from zhtk.analysis.audit import doubts
from zhtk.analysis.review import drop_downs, review_sheet
from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Output, Parameters, Seed
from zhtk.commands.shared.printing import showing_progress, wants_table
from zhtk.commands.shared.saved_models import load_model
from zhtk.core.arrays import sigmoid
from zhtk.core.errors import DataError, UsageError, plural
from zhtk.core.labels import label_set
from zhtk.core.options import parse_settings
from zhtk.core.rows import Record, identifying_texts
from zhtk.core.scores import DECIMALS
from zhtk.io.batch import LABEL_BEFORE_FIELD, Batch, Needs
from zhtk.io.reader import Reader
from zhtk.io.reviews.guard import check_not_the_source, check_untouched
from zhtk.io.writer import Writer
from zhtk.models.model import Model
from zhtk.models.predictions import likeliest
from zhtk.runtime.notes import note, progress
from zhtk.steps.recipe import Recipe
from zhtk.training.plan import Plan

_USUAL_KINDS = ["linear", "nb"]  # they err on different rows
_LIKELIEST = 3


@command("zhtk audit 工单.xlsx --top 100 -o 复核.xlsx\nzhtk audit --unsure -m linear.zhtk new.jsonl -o 待标注.xlsx")
def audit(
    *,
    top: Annotated[int, Option(metavar="N", min=1, help="how many rows to write")] = 50,
    picks_unsure: Annotated[bool, Option("--unsure", help="pick unlabelled rows to label next")] = False,
    model_path: Annotated[
        str | None, Option("--model", "-m", metavar="FILE", help="the model file, for --unsure")
    ] = None,
    kind: Annotated[
        str | None, Option(metavar="KIND", help="the kind that checks (default: linear and nb together)")
    ] = None,
    steps: Annotated[str | None, Option(metavar="RECIPE", help="its steps, as for train")] = None,
    parameters: Parameters = None,
    folds: Annotated[int, Option(metavar="N", min=2, max=100, help="number of folds")] = 10,
    seed: Seed = 0,
    device: Device = "auto",
    as_json: AsJson = False,
    output: Output,
    rows_in: Input,
) -> None:
    """Write the rows likeliest to be mislabelled, worst first. Models that never saw a row give its `suggested`
    label, and `doubt`, the probability that they give to all classes but the row's own.

    With --unsure, write the unlabelled rows that a model finds hardest, without near-duplicates: label those next.

    Fill in the labels, and give the file to train beside the first: its rows replace those that they came from.
    """
    if picks_unsure != bool(model_path):
        raise UsageError("--unsure and -m MODEL go together. Without them, audit trains its own models: see --kind")
    if parameters and not kind:
        raise UsageError("--set needs --kind")
    model = load_model(model_path, device) if picks_unsure else None
    source = rows_in.reader(remembered=model.columns) if model else rows_in.reader(Needs(labels=True))
    sink = Writer(output.output, output.to, is_for_training=True)
    if sink.path:
        check_untouched(sink.path)
    if model:
        sheet, labels = _worth_labelling(model, top, source), model.labels
    else:
        recipe, settings = None if steps is None else Recipe(steps), parse_settings(parameters or ())
        plans = [Plan(name, recipe, settings, None, seed, device) for name in ([kind] if kind else _USUAL_KINDS)]
        sheet, labels = _mislabelled(plans, folds, top, source)
    if wants_table(as_json) and not (output.output or output.to):
        from zhtk.report import records, terminal

        terminal.show(records.review(sheet.records))
    else:
        if sink.path and source.reads_pipe:
            check_not_the_source(sink.path, sheet.records, LABEL_BEFORE_FIELD)
        sink.choices = drop_downs(sheet, labels)
        sink.write([sink.pack(sheet)])


def _mislabelled(plans: list[Plan], folds: int, top: int, source: Reader) -> tuple[Batch, list[Any]]:
    with showing_progress():
        batches = list(source)
        data = plans[0].gather(batches, trusts_labels=bool(source.options.label_field))
        data.labelling.require_one_label("audit")
        found = doubts(plans, data, folds)
    worst, doubt = np.argsort(-found.odds, kind="stable")[:top], sigmoid(found.odds.astype(np.float64))
    columns = {
        "suggested": [data.labels[at] for at in found.suggestions[worst]],
        "doubt": doubt[worst].round(DECIMALS).tolist(),
        "top": likeliest(found.probabilities[worst], data.labels, _LIKELIEST),
    }
    sheet = review_sheet(batches, data.positions[found.rows[worst]].tolist(), columns, data.columns)
    note(f"the doubt is over 0.9 in {(doubt > 0.9).sum():,} of {plural(len(doubt), 'labelled row')}")
    return sheet, data.labels


def _worth_labelling(model: Model, top: int, source: Reader) -> Batch:
    batches, gaps, labelled = [], [], set()
    with showing_progress():
        for batch in source:
            labelled.update(identifying_texts([record for record in batch.records if _has_label(record)]))
            batch = batch.only([at for at, record in enumerate(batch.records) if not _has_label(record)])
            if batch.records:
                batches.append(batch)
                gaps.append(unsure.margins(model, batch.records))
                progress("predicting", sum(map(len, gaps)))
    if not batches:
        raise DataError("there are no unlabelled rows to choose from")
    records = [record for batch in batches for record in batch.records]
    is_done = [text in labelled for text in identifying_texts(records)]  # as in the sheet of an earlier round
    rows = unsure.choose(model, records, np.where(is_done, np.inf, np.concatenate(gaps)), top)
    sheet = review_sheet(batches, rows, {}, model.columns)
    model.add_predictions(sheet.records, _LIKELIEST)
    return sheet


def _has_label(record: Record) -> bool:
    return label_set(record.get("label")) is not None
