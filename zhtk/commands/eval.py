from collections.abc import Iterator
from functools import partial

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
from zhtk.experiment.evaluation import Tally, tally
from zhtk.io.batch import Batch
from zhtk.io.writer import Packed, Writer
from zhtk.models.model import Model
from zhtk.options import Option


def _run(arguments: Arguments) -> None:
    model = load_model(arguments) if arguments["model"] else None
    remembered = model.fields if model else (None, None)
    source = reader(arguments, needs_text=bool(model), needs_labels=True, remembered=remembered)
    errors = Writer(arguments["errors"], may_be_empty=True) if arguments["errors"] else None
    scores = {}

    def wrong_rows() -> Iterator[Packed]:
        total = Tally()
        for part, packed in source.map(partial(_score, model, errors), jobs(arguments)):
            total.add(part)
            if packed:
                yield packed
        scores.update(total.report(model, arguments["precision"]))

    if errors:
        source.protect(arguments["errors"], [arguments["model"]])
        errors.write(wrong_rows())
    else:
        list(wrong_rows())
    if model:
        scores |= {"model": arguments["model"], "kind": model.classifier.kind, "steps": str(model.recipe)}
    report(scores, "models:evaluation", arguments)


def _score(model: Model | None, errors: Writer | None, batch: Batch) -> tuple[Tally, Packed | None]:
    return tally(batch, model), errors.pack(batch) if errors else None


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
