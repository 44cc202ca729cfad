"""One training run: fit on all rows, and score and calibrate by models that have not seen some."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, pack_json
from zhtk.core.errors import DataError
from zhtk.core.rows import Record
from zhtk.core.scores import Report
from zhtk.io.batch import ReadOptions, as_names
from zhtk.io.class_list import class_list, read_class_list
from zhtk.io.records import as_batch
from zhtk.models import DEFAULT_KIND
from zhtk.models.base import Examples, Scores
from zhtk.models.calibration import Calibration
from zhtk.models.loading import load
from zhtk.models.manifest import Headline, Help, Training
from zhtk.models.model import Model
from zhtk.models.seen import SeenTexts
from zhtk.runtime.notes import note
from zhtk.runtime.parallel import meanwhile
from zhtk.steps.recipe import Recipe
from zhtk.training.dataset import Dataset
from zhtk.training.descriptions import descriptions_of
from zhtk.training.held_out import HeldOut
from zhtk.training.plan import Plan
from zhtk.training.profiling import Profiler, Sample, sample_of
from zhtk.training.trials import Learner, Split, Trial, scored_rows
from zhtk.training.validation import Validation, validation_for
from zhtk.training.words import common_words

_ROWS_FOR_A_PROCESS = 5000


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
    classes: Mapping[Any, Any] | Iterable[Any] | str | os.PathLike[str] | None = None,
    text_field: str | Sequence[str] | None = None,
    label_field: str | Sequence[str] | None = None,
    label_sep: str | None = None,
) -> Model:
    """Train on records with `text` and `label`, as `zhtk train` does. `settings` is its `--set`.

    `classes` is a file, the labels, or a mapping from each label to its name or keywords.
    """
    recipe = steps if isinstance(steps, Recipe | None) else Recipe(steps)
    teacher = teacher if isinstance(teacher, Model | None) else load(teacher, device)
    if isinstance(classes, str | os.PathLike):
        classes = read_class_list(os.fspath(classes))
    listed = None if classes is None else class_list(classes)
    plan = Plan(model, recipe, settings or {}, holdout, seed, device, resume, semi, teacher, listed)
    options = ReadOptions(
        text_field=as_names(text_field), label_field=as_names(label_field), label_sep=label_sep, needs_labels=True
    )
    data = plan.gather([as_batch(records, options)], trusts_labels=bool(label_field))
    if valid is None:
        return run(plan, data)
    options = ReadOptions(needs_labels=True, remembered=data.columns)
    return run(plan, data.with_extra(as_batch(valid, options).records, "validation"))


class _Candidate(NamedTuple):
    """A learner, and how it did on the held-out rows."""

    learner: Learner
    scores: Scores
    calibration: Calibration
    report: Report
    trial: Trial | None  # if its one trial is the model itself


def run(plan: Plan, data: Dataset) -> Model:
    done, learning, examples = plan.prepare(data)
    validation, classifier = validation_for(data, plan), plan.new_classifier()
    is_refit = (
        validation.scoring["method"] in ("cross-validation", "holdout")
        and classifier.is_refitted
        and validation.is_missed
    )
    classifier.warn_if_slow(examples, max(len(validation.splits), 1) + is_refit)
    descriptions = descriptions_of(plan.classes, data, data.recipe + done) if plan.classes else None
    alone = Learner(plan.new_classifier, learning, examples, descriptions=descriptions)
    if descriptions and not plan.semi and (data.classes < 0).all() and not data.is_extra.all():
        from zhtk.training.semi import label_by_descriptions

        alone = replace(alone, guess_labels=partial(label_by_descriptions, plan))
    helped = _with_help(plan, alone, data)
    learner, is_trained = helped or alone, ~data.is_extra
    training = _about(data, plan, validation, is_refit)
    lesson: Help = {"unlabelled": int((is_trained & data.is_unlabelled).sum())}
    calibration, trial = Calibration(), None
    survey = meanwhile(partial(_survey, examples, is_trained), len(examples) > _ROWS_FOR_A_PROCESS)
    profiler = Profiler(examples, lambda: survey()[0])
    if validation.splits:
        chosen, training["valid"], compared = _validate(plan, data, validation, alone, helped, is_refit, profiler)
        learner, calibration, trial = chosen.learner, chosen.calibration, chosen.trial
        lesson |= compared
    if trial:
        is_trained = validation.splits[0].train
    else:
        trial = learner.trial(Split(is_trained, np.zeros(len(data), bool)))
    seen = SeenTexts.of(data.groups[is_trained & ~data.is_unlabelled])
    if plan.teacher:
        training["teacher"] = lesson | {"kind": plan.teacher.classifier.kind}
        seen += plan.teacher.seen
    elif plan.semi and helped:
        training["semi"] = lesson | {"method": plan.semi, "kept": learner is helped}
    return Model(
        trial.classifier,
        data.recipe + done + trial.steps,
        data.labels,
        data.labelling,
        data.own_fields,
        calibration,
        data.columns,
        pack_json(survey()[1]),
        seen,
        training,
        profiler.profile(),
    )


def _survey(examples: Examples, is_trained: Array) -> tuple[Sample | None, list[str]]:
    """What a model keeps of its texts, beside its classifier."""
    return sample_of(examples, is_trained), common_words(examples, is_trained)


def _with_help(plan: Plan, alone: Learner, data: Dataset) -> Learner | None:
    """The learner that also uses the unlabelled rows, if one was asked for."""
    if plan.teacher:
        from zhtk.training.teacher import teach

        taught = teach(plan.teacher, alone.examples, data.originals, ~data.is_extra)
        if not (taught.classes >= 0).any():
            raise DataError("the teacher knows nothing in any of these rows")
        return replace(alone, examples=taught)
    if plan.semi and (data.is_unlabelled & ~data.is_extra).any():
        from zhtk.training.semi import label_rest

        return replace(alone, guess_labels=partial(label_rest, plan))
    if plan.semi:
        note("every row has a label, so --semi has nothing to add")
    return None


def _validate(
    plan: Plan,
    data: Dataset,
    validation: Validation,
    alone: Learner,
    helped: Learner | None,
    is_refit: bool,
    profiler: Profiler,
) -> tuple[_Candidate, Report, Help]:
    """The candidate to keep, the scores to report, and how the candidates compare."""
    splits = validation.splits
    held_out = HeldOut(data, scored_rows(splits), is_folded=len(splits) > 1)

    def tried(learner: Learner) -> _Candidate:
        trial = None if is_refit else learner.trial(splits[0])
        scores = trial.scores if trial else learner.out_of_fold(splits)
        calibration = held_out.calibration(scores)
        if learner is (helped or alone):
            held_out.ceilings = profiler.settle(scored_rows(splits), held_out.harmlessness(scores, calibration))
            profiler.keep_scores(scored_rows(splits), held_out.best_scores(scores, calibration))
        return _Candidate(learner, scores, calibration, held_out.report(scores, calibration), trial)

    chosen = tried(helped or alone)
    report, compared = chosen.report, {"with": _headline(chosen.report)}
    if helped and all(len(np.unique(data.classes[split.train & (data.classes >= 0)])) > 1 for split in splits):
        plain = tried(alone)
        compared = {"without": _headline(plain.report)} | compared
        if plan.semi:
            takes_help = held_out.choices(plain.scores, chosen.scores, plan.seed)
            report = held_out.report(_mixed(plain, chosen, takes_help), chosen.calibration)
            if chosen.report["macro_f1"] < plain.report["macro_f1"]:
                note("the unlabelled rows lowered the score, so the model is trained without them")
                chosen = plain
    is_labelled = data.classes >= 0
    report["unlabelled"] = data.extra_unlabelled
    report["train_overlap"] = int(
        np.isin(data.groups[splits[0].scored & data.is_extra], data.groups[is_labelled]).sum()
    )
    comparison: Any = compared
    return chosen, report, comparison


def _mixed(plain: _Candidate, helped: _Candidate, takes_help: Array) -> Scores:
    rescaled = plain.scores.values * (plain.calibration.sharpness / helped.calibration.sharpness)
    values = np.where(takes_help[:, None], helped.scores.values, rescaled)
    return Scores(values, np.where(takes_help, helped.scores.known, plain.scores.known))


def _headline(report: Report) -> Headline:
    return {"macro_f1": report["macro_f1"], "accuracy": report["accuracy"]}


def _about(data: Dataset, plan: Plan, validation: Validation, is_refit: bool) -> Training:
    classes = data.soft_labels.indices if data.soft_labels else data.classes[data.classes >= 0]
    sizes = np.bincount(classes, minlength=len(data.labels)).tolist()
    return {
        "rows": int((data.classes >= 0).sum()),
        "class_rows": dict(zip(data.class_names, sizes, strict=True)),
        "seed": plan.seed,
        "refit": is_refit,
        "scoring": validation.scoring,
        "valid": None,
    }
