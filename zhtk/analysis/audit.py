"""Finding the rows whose labels the rest of the data contradicts."""

from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, softmax
from zhtk.core.errors import DataError
from zhtk.models.calibration import fit_softmax
from zhtk.training.dataset import Dataset
from zhtk.training.plan import Plan
from zhtk.training.trials import Learner, scored_rows
from zhtk.training.validation import fold_splits


class Doubts(NamedTuple):
    rows: Array  # those that have a class
    odds: Array  # the log odds that the class is another than the label
    suggestions: Array  # the likeliest other class
    probabilities: Array  # rows × classes


def doubts(plans: list[Plan], data: Dataset, fold_count: int) -> Doubts:
    """From the mean of each kind's calibrated out-of-fold scores. The kinds share the first one's steps."""
    first = plans[0]
    data, _, learning, examples = first.prepare(data)
    splits = fold_splits(data, fold_count, first.seed, data.classes >= 0, keeps_repeats=True)
    if len(splits) < 2:
        raise DataError("there are too few distinct texts to check one against the others")
    order = np.argsort(scored_rows(splits))
    at = np.flatnonzero(data.classes >= 0)
    values, known = np.zeros((len(at), len(data.labels)), np.float32), np.zeros(len(at), bool)
    for plan in plans:
        plan.new_classifier().warn_if_slow(examples, len(splits))
        scores = Learner(plan.new_classifier, learning, examples).out_of_fold(splits)
        sharpness = fit_softmax(scores.values[order], data.classes[at], fits_power=False).sharpness
        values += scores.values[order] * (sharpness / len(plans))
        known |= scores.known[order]
    labelled, probabilities = (np.arange(len(at)), data.classes[at]), softmax(values)
    own = values[labelled]
    values[labelled] = -np.inf
    # Nothing speaks against a row that is wholly unknown.
    odds = np.where(known, np.logaddexp.reduce(values, axis=1) - own, -np.inf)
    return Doubts(at, odds, values.argmax(axis=1), probabilities)
