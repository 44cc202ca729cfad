import os
import time
from typing import Any

from zhtk.commands.base import DEVICE, INPUT, JSON, SEED, Arguments, Command, reader, report, showing_progress
from zhtk.errors import UsageError
from zhtk.experiment.plan import SEMI_METHODS, Plan
from zhtk.experiment.training import run
from zhtk.io.atomic import claiming, replacing
from zhtk.io.batch import Columns
from zhtk.models import DEFAULT_KIND, KINDS
from zhtk.models.file import check_destination
from zhtk.models.model import load
from zhtk.notes import note
from zhtk.options import Option, parse_settings
from zhtk.rows import Record
from zhtk.steps.recipe import Recipe


def scoring_rows(arguments: Arguments, path: str | None, columns: Columns) -> list[Record] | None:
    """A file to score on. It may use the training file's column names, or the usual ones."""
    if not path:
        return None
    source = reader(
        arguments | dict.fromkeys(["text_field", "label_field"]), [path], needs_labels=True, remembered=columns
    )
    return [record for batch in source for record in batch.records]


def _run(arguments: Arguments) -> None:
    started = time.perf_counter()
    kind, path, steps, valid, holdout = (arguments[key] for key in ("model", "output", "steps", "valid", "holdout"))
    if valid and holdout is not None:
        raise UsageError("give --valid or --holdout, not both")
    plan = Plan(
        kind,
        None if steps is None else Recipe(steps),
        parse_settings(arguments["set"]),
        holdout,
        arguments["seed"],
        arguments["device"],
        arguments["resume"],
        arguments["semi"],
        load(arguments["teacher"], arguments["device"]) if arguments["teacher"] else None,
    )
    source = reader(arguments, needs_labels=True)
    check_destination(path or os.path.join(os.curdir, ".zhtk"))
    with showing_progress():
        data = plan.gather(source, trusts_labels=bool(arguments["label_field"]))
        if (given := scoring_rows(arguments, valid, data.columns)) is not None:
            data = data.with_extra(given, "validation")
        if data.left_out:
            note("to learn from those too, add --semi self")
        model = run(plan, data)
    if path:
        model.save(path)
    else:
        with claiming(kind, ".zhtk") as path:
            model.save(path)
    for extension, content in model.classifier.readable_files().items():
        # Never over an earlier one, which someone may have edited.
        with claiming(os.path.splitext(path)[0], extension) as beside, replacing(beside) as file:
            file.write(content.encode())
        note(f"wrote {beside}, which you can read, edit and train from")
    summary: dict[str, Any] = {"model": path, "kind": kind, "steps": str(model.recipe), "rows": model.training["rows"]}
    summary |= {"seconds": round(time.perf_counter() - started, 3), "refit": model.training["refit"]}
    extras = {
        "set": plan.settings,
        "unlabelled": data.left_out,
        **{k: model.training.get(k) for k in ("semi", "teacher")},
    }
    summary |= {"scoring": model.training["scoring"], "valid": model.valid} | {
        name: value for name, value in extras.items() if value
    }
    report(summary, "models:training", arguments)


COMMAND = Command(
    _run,
    """Train a classifier, score it on rows that it was not fitted on, and save it with its steps and lexicons,
    so that it predicts from raw text.""",
    "zhtk seg q.jsonl | zhtk stop --lexicon tax | zhtk train --model fasttext\n"
    "zhtk train 工单.xlsx --text-field 问题 --label-field 类别 -o tickets.zhtk\n"
    "zhtk train labelled.jsonl unlabelled.jsonl --teacher bert.zhtk",
    (
        Option("model", "the kind: see 'zhtk models'", str, DEFAULT_KIND, tuple(KINDS), "KIND", "m"),
        Option("steps", "steps to run after those that the rows have had; '' for none", metavar="RECIPE"),
        Option("set", "a parameter of the kind; repeats", metavar="KEY=VALUE", repeat=True),
        Option("valid", "score on this file, and hold no rows out", metavar="FILE"),
        Option(
            "holdout", "score on this share of rows, in place of folds or a tenth; 0 skips scoring", float, most=0.9
        ),
        Option(
            "semi",
            "also learn from unlabelled rows: by self-training, co-training, a neighbour graph, or EM with naive Bayes",
            choices=SEMI_METHODS,
        ),
        Option("teacher", "learn from this model's probabilities, on unlabelled rows too", metavar="FILE"),
        SEED,
        DEVICE,
        Option("resume", "go on with a network's interrupted training", bool, False),
        Option("output", "the model file; by default KIND.zhtk, or the next free name", metavar="FILE", short="o"),
        JSON,
        *INPUT,
    ),
)
