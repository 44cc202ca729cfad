from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from zhtk.commands.base import (
    DEVICE,
    INPUT,
    JOBS,
    JSON,
    MODEL_FILE,
    Arguments,
    Command,
    jobs,
    load_model,
    reader,
    report,
)
from zhtk.experiment.dataset import no_labelled_rows
from zhtk.experiment.evaluation import Evaluation
from zhtk.experiment.records import Judged, judge
from zhtk.io.batch import Batch
from zhtk.io.records import field_names
from zhtk.io.writer import Packed, Writer
from zhtk.models.model import Model
from zhtk.options import Option


def _run(arguments: Arguments) -> None:
    model = load_model(arguments) if arguments["model"] else None
    source = reader(arguments, needs_text=bool(model), needs_labels=True, remembered=model and model.columns)
    errors = Writer(arguments["errors"], may_be_empty=True) if arguments["errors"] else None
    scores: dict[str, Any] = {}

    def wrong_rows() -> Iterator[Packed]:
        total, unlabelled, prints = Evaluation(), 0, []
        fields: list[str] = []
        for judged, names, packed in source.map(partial(_score, model, errors), jobs(arguments)):
            unlabelled, fields = unlabelled + judged.unlabelled, fields or names
            prints.append(judged.fingerprints)
            if judged.outcomes:
                total.add(judged.outcomes)
            if packed:
                yield packed
        if not total.pairs:
            raise no_labelled_rows(unlabelled, fields)
        scores.update(total.report(model.class_names if model else None, arguments["precision"]), unlabelled=unlabelled)
        if model:
            scores["train_overlap"] = round(model.seen.share_seen(np.concatenate(prints)) * scores["rows"])

    if errors:
        errors.write(wrong_rows())
    else:
        list(wrong_rows())
    if model:
        scores |= {"model": arguments["model"], "kind": model.classifier.kind, "steps": str(model.recipe)}
    report(scores, "models:evaluation", arguments)


def _score(model: Model | None, errors: Writer | None, batch: Batch) -> tuple[Judged, list[str], Packed | None]:
    judged = judge(batch, model)
    packed = errors.pack(judged.wrong) if errors else None
    return judged._replace(wrong=batch.only([])), field_names(batch.records[:1]), packed


COMMAND = Command(
    _run,
    """Score a model on labelled rows or, without -m, the rows' `pred` against their `label`. Every labelled row
    counts: a null `pred`, or a class that the model never saw, is an error.""",
    "zhtk eval -m linear.zhtk test.jsonl --errors wrong.xlsx --precision 0.95",
    (
        MODEL_FILE,
        DEVICE,
        Option("errors", "write the wrong rows here", metavar="FILE"),
        Option("precision", "find the threshold at which this share of answers is right", float, metavar="P", most=1),
        JSON,
        JOBS,
        *INPUT,
    ),
)
