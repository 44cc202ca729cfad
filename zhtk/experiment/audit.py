"""Finding the rows whose labels the rest of the data contradicts."""

from typing import NamedTuple

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError
from zhtk.experiment.dataset import Dataset
from zhtk.experiment.plan import Plan, fit_steps
from zhtk.models.base import Examples, Scores
from zhtk.models.calibration import fit_softmax
from zhtk.notes import progress, watching
from zhtk.splits import folds
from zhtk.steps.recipe import Recipe


class Doubts(NamedTuple):
    odds: Array  # the log odds that the class is another than the label
    suggestions: Array  # the likeliest other class


def doubts(plans: list[Plan], data: Dataset, fold_count: int) -> Doubts:
    """From the mean of each kind's calibrated out-of-fold scores. The kinds share the first one's steps."""
    first = plans[0]
    editing, learning = first.added_steps(data).split_at_learning()
    examples = data.examples(editing.apply(data.rows), first.seed, first.device)
    fold_of = np.unique(folds(data.classes, data.groups, fold_count, first.seed), return_inverse=True)[1]
    if (fold_count := fold_of.max() + 1) < 2:
        raise DataError("there are too few distinct texts to check one against the others")
    values = np.zeros((len(data), len(data.labels)), np.float32)
    known = np.zeros(len(data), bool)
    for number, plan in enumerate(plans):
        plan.new_classifier().warn_if_slow(examples, fold_count)
        scores = np.zeros_like(values)
        for fold in range(fold_count):
            progress("cross-validating", number * fold_count + fold, len(plans) * fold_count)
            with watching(lambda *_: None):
                scores[fold_of == fold], known[fold_of == fold] = _scores(plan, learning, examples, fold_of == fold)
        values += scores * (fit_softmax(scores, data.classes, fits_power=False).sharpness / len(plans))
    labelled = np.arange(len(data)), data.classes
    own = values[labelled]
    values[labelled] = -np.inf
    # Nothing speaks against a row that is wholly unknown.
    return Doubts(np.where(known, np.logaddexp.reduce(values, axis=1) - own, -np.inf), values.argmax(axis=1))


def _scores(plan: Plan, learning: Recipe, examples: Examples, is_scored: Array) -> Scores:
    fitted, part = fit_steps(learning, examples.where(~is_scored))
    classifier = plan.new_classifier()
    classifier.fit(part)
    return classifier.scores(fitted.apply(examples.where(is_scored).rows))
