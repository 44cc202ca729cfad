"""One training run: split, fit, score, calibrate, and fit again on all rows."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from zhtk.arrays import pack_json
from zhtk.errors import DataError
from zhtk.experiment.dataset import Dataset
from zhtk.experiment.evaluation import Tally
from zhtk.experiment.holdout import Trial, calibrate_and_score, examples_to_score, held_out, unseen_by
from zhtk.experiment.plan import Plan, fit_steps
from zhtk.experiment.words import common_words
from zhtk.io.batch import ReadOptions
from zhtk.io.records import as_batch
from zhtk.lazy import resolve
from zhtk.models import DEFAULT_KIND
from zhtk.models.base import Examples
from zhtk.models.calibration import Calibration
from zhtk.models.model import Model, load
from zhtk.notes import note, progress
from zhtk.rows import Record
from zhtk.steps.recipe import Recipe


def train(
    records: Iterable[Record],
    model: str = DEFAULT_KIND,
    *,
    steps: str | Recipe | None = None,
    settings: Mapping[str, Any] | None = None,
    valid: Iterable[Record] | None = None,
    holdout: float | None = None,
    seed: int = 0,
    device: str = "auto",
    resume: bool = False,
    semi: str | None = None,
    teacher: Model | str | os.PathLike[str] | None = None,
    text_field: str | None = None,
    label_field: str | None = None,
    label_sep: str | None = None,
) -> Model:
    """Train on records with `text` and `label`, as `zhtk train` does. `settings` is its `--set`."""
    recipe = steps if isinstance(steps, Recipe | None) else Recipe(steps)
    teacher = teacher if isinstance(teacher, Model | None) else load(teacher, device)
    plan = Plan(model, recipe, settings or {}, holdout, seed, device, resume, semi, teacher)
    options = ReadOptions(text_field=text_field, label_field=label_field, label_sep=label_sep, needs_labels=True)
    data = plan.gather([as_batch(records, options)])
    return run(plan, data, None if valid is None else as_batch(valid, options).records)


@dataclass
class _Way:
    """One way to make a model of the rows: from their labels alone, or with help."""

    plan: Plan
    data: Dataset
    editing: Recipe
    learning: Recipe
    examples: Examples
    label_rest: Callable[[Examples], Examples] | None = None

    def fit(self, trial: Trial | None) -> tuple[Model, Examples | None]:
        """Also gives the trial's scored rows, as the fitted steps leave them."""
        data, part = self.data, self.examples.where(trial.train) if trial else self.examples
        fitted, part = fit_steps(self.learning, part if self.label_rest else part.labelled)
        scored = replace(trial.scored, rows=fitted.apply(trial.scored.rows)) if trial else None
        model = Model(
            self.plan.new_classifier(),
            data.recipe + self.editing + fitted,
            data.labels,
            data.own_fields,
            Calibration(part.is_multilabel),
            data.fields,
            data.label_sep,
            trained_on=np.sort(data.groups[(data.classes >= 0) & (trial.train if trial else True)]),
        )
        part = self.label_rest(part).labelled if self.label_rest else part
        part = part if model.classifier.learns_shares else replace(part, shares=None)
        model.classifier.fit(replace(part, valid=scored and scored.where(scored.classes < len(data.labels))))
        if not trial or not model.classifier.is_cheap or trial.train.all():
            model.words = pack_json(common_words(part))
        return model, scored

    def scored(self, trials: list[Trial], start: Tally) -> Model:
        """The last trial's model, calibrated and scored on them all."""
        fits = []
        for trial in trials:
            model, scored = self.fit(trial)
            assert scored
            fits.append((model.classifier, scored))
        model.training["valid"] = calibrate_and_score(model, fits, start)
        return model


def run(plan: Plan, data: Dataset, given: list[Record] | None = None) -> Model:
    """`given` are rows to score on, in place of a holdout."""
    editing, learning = plan.added_steps(data).split_at_learning()
    progress("running the steps")
    examples = replace(data.examples(editing.apply(data.rows), plan.seed, plan.device), resume=plan.resume)
    if given is None:
        trials, start = held_out(examples, plan), Tally()
    else:
        scored = examples_to_score(given, data, data.recipe + editing, "validation")
        trials = [Trial(np.ones(len(data), bool), unseen_by(plan.teacher, scored))]
        overlap = int(np.isin(trials[0].scored.groups, data.groups[data.classes >= 0]).sum())
        start = Tally(unlabelled=len(given) - len(scored), overlap=overlap)
    is_refit = bool(trials) and given is None and plan.new_classifier().is_cheap
    plan.new_classifier().warn_if_slow(examples, max(len(trials), 1) + is_refit)
    ways = _ways(_Way(plan, data, editing, learning, examples), trials)
    models = {name: way.scored(trials, start) for name, way in ways.items()} if trials else {}
    scores = {name: model.training["valid"] for name, model in models.items()}
    name = list(ways)[-1]
    if plan.semi and len(scores) > 1 and scores["with"]["macro_f1"] < scores["without"]["macro_f1"]:
        name = "without"
        note("the unlabelled rows lowered the score, so the model is trained without them")
    model = models[name] if trials and not is_refit else ways[name].fit(None)[0]
    if trials:
        model.calibration = models[name].calibration
    model.training = _about(data, plan, is_refit) | {"valid": scores.get(name)}
    if "with" in ways:
        lesson: dict[str, Any] = {"unlabelled": int((data.classes < 0).sum())}
        lesson |= {name: {key: found[key] for key in ("macro_f1", "accuracy")} for name, found in scores.items()}
        if plan.teacher:
            model.training["teacher"] = {"kind": plan.teacher.classifier.kind} | lesson
            model.trained_on = np.union1d(model.trained_on, plan.teacher.trained_on)
        else:
            model.training["semi"] = {"method": plan.semi} | lesson | {"kept": name == "with"}
    return model


def _ways(alone: _Way, trials: list[Trial]) -> dict[str, _Way]:
    """The last is the one that was asked for; any other is there to compare with."""
    plan, examples = alone.plan, alone.examples
    if plan.teacher:
        taught = resolve("experiment.teacher:teach")(plan.teacher, examples, alone.data.originals)
        if not (taught.classes >= 0).any():
            raise DataError("the teacher knows nothing in any of these rows")
        helped = replace(alone, examples=taught)
    elif plan.semi and (examples.classes < 0).any():
        helped = replace(alone, label_rest=partial(resolve("experiment.semi:label_rest"), plan))
    else:
        if plan.semi:
            note("every row has a label, so --semi has nothing to add")
        return {"without": alone}
    can_compare = trials and all(len(set(examples.classes[trial.train].tolist()) - {-1}) > 1 for trial in trials)
    return {"without": alone, "with": helped} if can_compare else {"with": helped}


def _about(data: Dataset, plan: Plan, is_refit: bool) -> dict[str, Any]:
    classes = data.shares.columns if data.shares else data.classes[data.classes >= 0]
    sizes = dict(zip(data.class_names, np.bincount(classes, minlength=len(data.labels)).tolist(), strict=True))
    return {"rows": int((data.classes >= 0).sum()), "class_rows": sizes, "seed": plan.seed, "refit": is_refit}
