import os
import sys
import time
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import AsJson, Device, Input, Parameters, Seed
from zhtk.commands.shared.printing import print_json, showing_progress, wants_table
from zhtk.core.errors import UsageError
from zhtk.core.options import parse_settings
from zhtk.io.atomic import claiming, replacing
from zhtk.io.batch import ReadOptions
from zhtk.io.class_list import read_class_list
from zhtk.models import DEFAULT_KIND
from zhtk.models.file import check_destination
from zhtk.models.loading import load
from zhtk.models.model import Model
from zhtk.runtime.notes import note
from zhtk.steps.recipe import Recipe
from zhtk.training.advice import wordvec_advice
from zhtk.training.plan import Plan, SemiMethod
from zhtk.training.summary import summary_of
from zhtk.training.train import run


@command(
    "zhtk seg q.jsonl | zhtk stop --lexicon tax | zhtk train --model fasttext\n"
    "zhtk train 工单.xlsx --text-field 问题 --label-field 类别 -o tickets.zhtk\n"
    "zhtk train unlabelled.txt --model semantic --classes classes.tsv\n"
    "zhtk train labelled.jsonl unlabelled.jsonl --teacher bert.zhtk"
)
def train(
    *,
    kind: Annotated[str, Option("--model", "-m", metavar="KIND", help="the kind: see 'zhtk models'")] = DEFAULT_KIND,
    steps: Annotated[
        str | None, Option(metavar="RECIPE", help="steps to run after those that the rows have had; '' for none")
    ] = None,
    parameters: Parameters = None,
    valid: Annotated[str | None, Option(metavar="FILE", help="score on this file, and hold no rows out")] = None,
    holdout: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            min=0,
            max=0.9,
            help="score on this share of rows, in place of folds or a tenth; 0 skips scoring",
        ),
    ] = None,
    semi: Annotated[
        SemiMethod | None,
        Option(help="also learn from unlabelled rows: by self-training, co-training, a neighbour graph, or EM"),
    ] = None,
    teacher: Annotated[
        str | None, Option(metavar="FILE", help="learn from this model's probabilities, on unlabelled rows too")
    ] = None,
    classes: Annotated[
        str | None,
        Option(metavar="FILE", help="a line for each class: its label, then any name, description or keywords"),
    ] = None,
    seed: Seed = 0,
    device: Device = "auto",
    resume: Annotated[bool, Option("--resume", help="go on with a network's interrupted training")] = False,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="the model file; by default KIND.zhtk, or the next free name"),
    ] = None,
    as_json: AsJson = False,
    rows_in: Input,
) -> None:
    """Train a classifier, score it on rows that it was not fitted on, and save it with its steps and lexicons,
    so that it predicts from raw text."""
    started = time.perf_counter()
    if valid and holdout is not None:
        raise UsageError("give --valid or --holdout, not both")
    recipe, settings = None if steps is None else Recipe(steps), parse_settings(parameters or ())
    taught_by, listed = load(teacher, device) if teacher else None, read_class_list(classes) if classes else None
    plan = Plan(kind, recipe, settings, holdout, seed, device, resume, semi, taught_by, listed)
    has_no_rows = listed and not rows_in.files and sys.stdin is not None and sys.stdin.isatty()
    source = () if has_no_rows else rows_in.reader(ReadOptions(needs_labels=True))
    check_destination(output or os.path.join(os.curdir, ".zhtk"))
    with showing_progress():
        data = plan.gather(source, trusts_labels=bool(rows_in.label_field))
        if data.left_out:
            note("to learn from those too, add --semi self")
        model = run(plan, data.with_extra(rows_in.rows_to_score(valid, data.columns), "validation") if valid else data)
    summary = summary_of(model, _save(model, output), time.perf_counter() - started, settings, data.left_out)
    if advice := wordvec_advice(model, data):
        note(advice)
    if wants_table(as_json):
        from zhtk.report import models, terminal

        terminal.show(models.training(summary))
    else:
        print_json([summary])


def _save(model: Model, path: str | None) -> str:
    if path:
        model.save(path)
    else:
        with claiming(model.classifier.kind, ".zhtk") as path:
            model.save(path)
    for extension, content in model.classifier.readable_files().items():
        # Never over an earlier one, which someone may have edited.
        with claiming(os.path.splitext(path)[0], extension) as beside, replacing(beside) as file:
            file.write(content.encode())
        note(f"wrote {beside}, which you can read, edit and train from")
    return path
