from typing import Any

import numpy as np

from zhtk.arrays import sigmoid
from zhtk.commands.base import (
    DEVICE,
    INPUT,
    OUTPUT,
    SEED,
    Arguments,
    Command,
    load_model,
    reader,
    showing_progress,
    writer,
)
from zhtk.errors import DataError, UsageError, plural
from zhtk.experiment.audit import doubts
from zhtk.experiment.plan import Plan
from zhtk.explore import unsure
from zhtk.io.batch import Batch
from zhtk.io.records import set_aside
from zhtk.labels import label_set
from zhtk.models import KINDS
from zhtk.models.labelling import DECIMALS
from zhtk.notes import note, progress
from zhtk.options import Option, parse_settings
from zhtk.steps.recipe import Recipe

_USUAL_KINDS = ["linear", "nb"]  # they err on different rows


def _run(arguments: Arguments) -> None:
    if arguments["unsure"] != bool(arguments["model"]):
        raise UsageError("--unsure and -m MODEL go together. Without them, audit trains its own models: see --kind")
    (_worth_labelling if arguments["unsure"] else _mislabelled)(arguments)


def _mislabelled(arguments: Arguments) -> None:
    steps = None if arguments["steps"] is None else Recipe(arguments["steps"])
    settings = parse_settings(arguments["set"])
    if settings and not arguments["kind"]:
        raise UsageError("--set needs --kind")
    kinds = [arguments["kind"]] if arguments["kind"] else _USUAL_KINDS
    plans = [Plan(kind, steps, settings, None, arguments["seed"], arguments["device"]) for kind in kinds]
    source = reader(arguments, needs_labels=True)
    sink = writer(arguments, is_rewrite=False)
    with showing_progress():
        batches = list(source)
        data = plans[0].gather(batches, trusts_labels=bool(arguments["label_field"]))
        batches = [_only(batch, labelled=True) for batch in batches]
        data.labelling.require_one_label("audit")
        found = doubts(plans, data, arguments["folds"])
    worst = np.argsort(-found.odds, kind="stable")[: arguments["top"]]
    columns = {
        "suggested": [data.labels[at] for at in found.suggestions[worst]],
        "doubt": sigmoid(found.odds[worst].astype(np.float64)).round(DECIMALS).tolist(),
    }
    sink.write([sink.pack(_picked(batches, worst.tolist(), columns))])
    note(f"the doubt is over 0.9 in {(sigmoid(found.odds) > 0.9).sum():,} of {plural(len(data), 'labelled row')}")


def _worth_labelling(arguments: Arguments) -> None:
    model = load_model(arguments)
    source = reader(arguments, remembered=model.columns)
    sink = writer(arguments, is_rewrite=False)
    batches, gaps = [], []
    with showing_progress():
        for batch in source:
            batch = _only(batch, labelled=False)
            if batch.records:
                batches.append(batch)
                gaps.append(unsure.margins(model, batch.records))
                progress("predicting", sum(map(len, gaps)))
    if not batches:
        raise DataError("there are no unlabelled rows to choose from")
    records = [record for batch in batches for record in batch.records]
    picked = _picked(batches, unsure.choose(model, records, np.concatenate(gaps), arguments["top"]), {})
    model.annotate(picked.records)
    sink.write([sink.pack(picked)])


def _only(batch: Batch, labelled: bool) -> Batch:
    has_label = [label_set(record.get("label")) is not None for record in batch.records]
    return batch.only([at for at, flag in enumerate(has_label) if flag == labelled])


def _picked(batches: list[Batch], rows: list[int], columns: dict[str, list[Any]]) -> Batch:
    """Some rows of them all, each with where it stands in the input, so that it can be mended there."""
    places = [(batch, at) for batch in batches for at in range(len(batch.records))]
    places = [places[row] for row in rows]
    records = [batch.records[at] for batch, at in places]
    if len({batch.source for batch in batches}) > 1:
        columns = columns | {"file": [batch.source for batch, _ in places]}
    columns = columns | {"line": [batch.lines[at] for batch, at in places]}
    set_aside(records, columns)
    for name, values in columns.items():
        for record, value in zip(records, values, strict=True):
            record[name] = value
    return Batch(batches[0].source, records, columns["line"], batches[0].choice)


COMMAND = Command(
    _run,
    """Write the rows likeliest to be mislabelled, worst first. Models that never saw a row give its `suggested`
    label, and `doubt`, the probability that they give to all classes but the row's own.

    With --unsure, write the unlabelled rows that a model finds hardest, without near-duplicates: label those next.""",
    "zhtk audit 工单.xlsx --top 100 -o 复核.xlsx\nzhtk audit --unsure -m linear.zhtk new.jsonl -o 待标注.xlsx",
    (
        Option("top", "how many rows to write", int, 50, least=1),
        Option("unsure", "pick unlabelled rows to label next", bool, False),
        Option("model", "the model file, for --unsure", metavar="FILE", short="m"),
        Option("kind", "the kind that checks (default: linear and nb together)", str, None, tuple(KINDS), "KIND"),
        Option("steps", "its steps, as for train", metavar="RECIPE"),
        Option("set", "a parameter of the kind; repeats", metavar="KEY=VALUE", repeat=True),
        Option("folds", "number of folds", int, 10, least=2, most=100),
        SEED,
        DEVICE,
        *OUTPUT,
        *INPUT,
    ),
    writes_records=True,
)
