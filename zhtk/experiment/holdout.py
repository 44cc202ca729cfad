"""Which rows a training run is scored on, and the score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zhtk.arrays import Array, is_among
from zhtk.errors import DataError, plural
from zhtk.experiment.dataset import Dataset, number_rows
from zhtk.experiment.evaluation import Tally, count_in_top
from zhtk.experiment.plan import DEFAULT_HOLDOUT, Plan
from zhtk.hashing import fingerprints
from zhtk.labels import label_key, label_keys, members
from zhtk.models.base import Classifier, Examples
from zhtk.models.calibration import MOST_NUMBERS, Calibration, fit_sigmoid, fit_softmax
from zhtk.models.model import Model, replay
from zhtk.notes import note
from zhtk.rows import Record, identifying_texts
from zhtk.splits import folds, split
from zhtk.steps.recipe import Recipe

_FEW_LABELS = 1000
_FOLDS_OF_FEW = 3


class Trial(NamedTuple):
    train: Array  # a mask over the data set's rows
    scored: Examples


def held_out(examples: Examples, plan: Plan) -> list[Trial]:
    """None, one holdout or, where --semi must be judged on few labels, folds that score them all."""
    share = DEFAULT_HOLDOUT if plan.holdout is None else plan.holdout
    is_labelled = examples.classes >= 0
    at = np.flatnonzero(is_labelled & ~_seen(plan.teacher, examples))
    if not share:
        return []
    if not len(at):
        cause = "the teacher trained on every labelled row" if is_labelled.any() else "no row has a label"
        note(f"{cause}, so the model is not scored. Give other labelled rows with --valid")
        return []
    classes, groups = examples.classes[at], examples.groups[at]
    if plan.semi and plan.holdout is None and len(at) < _FEW_LABELS and plan.new_classifier().is_cheap:
        fold_of = folds(classes, groups, _FOLDS_OF_FEW, plan.seed)
        parts = [at[fold_of == fold] for fold in range(_FOLDS_OF_FEW)]
        parts = [part for part in parts if len(set(classes[~np.isin(at, part)])) > 1]
    else:
        share = min(share * is_labelled.sum() / len(at), 1)
        parts = [at[split(classes, groups, [1 - share, share], plan.seed) == 1]]
    # By text, so that an unlabelled copy of a scored row is not trained on either.
    masks = [np.isin(examples.groups, examples.groups[part]) for part in parts if len(part)]
    if not masks:
        note("there are too few distinct rows to hold any out, so the model is not scored")
    return [Trial(~mask, examples.where(mask & is_labelled)) for mask in masks]


def _seen(teacher: Model | None, examples: Examples) -> Array:
    return is_among(examples.groups, teacher.trained_on) if teacher else np.zeros(len(examples), bool)


def unseen_by(teacher: Model | None, scored: Examples) -> Examples:
    """A student would repeat what its teacher has learnt by heart."""
    seen = _seen(teacher, scored)
    if seen.all():
        raise DataError("the teacher trained on every validation row, so they cannot score its student")
    if seen.any():
        note(f"left out {plural(int(seen.sum()), 'validation row')} that the teacher trained on")
    return scored.where(~seen)


def examples_to_score(
    records: list[Record], data: Dataset, recipe: Recipe, what: str, names: Sequence[str] = ()
) -> Examples:
    """The labelled rows of another file. Labels that training never saw are numbered after its classes."""
    keys = label_keys([record.get("label") for record in records])
    labelled = [record for record, key in zip(records, keys, strict=True) if key]
    if not labelled:
        raise DataError(f"the {what} rows have no labels")
    known = list(names or data.class_names)
    known += sorted({name for key in set(keys) for name in members(key)}.difference(known))
    classes, shares = number_rows(list(filter(None, keys)), known, data.shares is not None)
    if shares and not data.shares:
        raise DataError(f"the {what} rows are multi-label, but the training rows are not")
    rows, groups = replay(recipe, data.own_fields, labelled), fingerprints(identifying_texts(labelled))
    return Examples(rows, classes, known, groups, shares=shares, is_multilabel=shares is not None)


def keys_of(examples: Examples) -> list[str]:
    names = examples.class_names
    if not examples.shares:
        return [names[at] for at in examples.classes.tolist()]
    sets = np.split(examples.shares.columns, examples.shares.bounds[1:-1])
    return [str(label_key([names[at] for at in row])) for row in sets]


def calibrate_and_score(model: Model, fits: list[tuple[Classifier, Examples]], start: Tally) -> dict[str, Any]:
    """With many classes, all scores at once would fill the memory: a first share of the rows calibrates."""
    count = 1 + sum(len(scored) for _, scored in fits) * len(model.labels) // MOST_NUMBERS
    tally = Tally(unlabelled=start.unlabelled, overlap=start.overlap)
    for share in range(min(count, max(len(scored) for _, scored in fits))):
        chosen = [(fit, scored.where(np.arange(len(scored)) % count == share)) for fit, scored in fits]
        parts = [part for _, part in chosen]
        results = [fit.scores(part.rows) for fit, part in chosen if len(part)]
        values, known = (np.concatenate(column) for column in zip(*results, strict=True))
        if not share:
            model.calibration = _calibration(parts, values, known)
        keys = [key for part in parts if len(part) for key in keys_of(part)]
        probabilities = model.calibration.probabilities(values)
        records: list[Record] = [{} for _ in keys]
        model.answer(records, probabilities, known)
        tally.count(records, keys, count_in_top(model, probabilities, known, keys))
    return tally.report(model)


def _calibration(parts: list[Examples], values: Array, known: Array) -> Calibration:
    if parts[0].is_multilabel:
        is_true = np.concatenate([part.shares.dense(0, values.shape[1]) for part in parts if part.shares])
        return fit_sigmoid(values[known], is_true[known])
    classes = np.concatenate([part.classes for part in parts])
    return fit_softmax(values[known], classes[known])
