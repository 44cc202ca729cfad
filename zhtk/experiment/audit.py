"""Finding the rows whose labels the rest of the data contradicts."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError
from zhtk.experiment.dataset import Dataset
from zhtk.experiment.plan import Plan, fit_steps
from zhtk.models.base import Examples
from zhtk.models.calibration import Calibration, fit_sharpness
from zhtk.notes import progress, watching
from zhtk.splits import folds
from zhtk.steps.recipe import Recipe


class Doubts(NamedTuple):
    margins: Array  # by how much the best other class beats the label, in log odds
    suggestions: Array
    scores: Array  # the suggestion's probability


def doubts(plan: Plan, data: Dataset, fold_count: int) -> Doubts:
    """From out-of-fold scores. A second round trains without the rows that the first found clearly wrong."""
    editing, learning = plan.added_steps(data).split_at_learning()
    examples = data.examples(editing.apply(data.rows), plan.seed, plan.device)
    rounds = 2 if plan.new_classifier().is_cheap else 1
    plan.new_classifier().warn_if_slow(examples, rounds * fold_count)
    is_trusted = np.ones(len(data), bool)
    at = np.arange(len(data))
    for round in range(rounds):
        fold_of = folds(data.classes, data.groups, fold_count, plan.seed + round)
        if fold_of.max() + 1 < fold_count:
            raise DataError(f"there are fewer distinct texts than the {fold_count} folds")
        values = np.zeros((len(data), len(data.labels)), np.float32)
        for fold in range(fold_count):
            progress("cross-validating", round * fold_count + fold, rounds * fold_count)
            with watching(lambda *_: None):
                values[fold_of == fold] = _scores(
                    plan, learning, examples, is_trusted & (fold_of != fold), fold_of == fold
                )
        calibration = Calibration(sharpness=fit_sharpness(values, data.classes))
        others = values.copy()
        others[at, data.classes] = -np.inf
        suggestions = others.argmax(axis=1)
        margins = calibration.sharpness * (values[at, suggestions] - values[at, data.classes])
        is_trusted = margins < _CLEARLY_WRONG
    return Doubts(margins, suggestions, calibration.probabilities(values)[at, suggestions])


_CLEARLY_WRONG = 2.0


def _scores(plan: Plan, learning: Recipe, examples: Examples, train: Array, scored: Array) -> Array:
    fitted, part = fit_steps(learning, examples.where(train))
    classifier = plan.new_classifier()
    classifier.fit(replace(part))
    values, known = classifier.scores(fitted.apply(examples.where(scored).rows))
    return np.asarray(values * known[:, None])  # nothing speaks against a row that is wholly unknown
