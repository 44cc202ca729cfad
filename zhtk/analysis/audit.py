"""Finds rows that are probably mislabelled, by predicting each row with models trained on the other rows."""

from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, softmax
from zhtk.core.errors import DataError
from zhtk.models.calibration import fit_softmax
from zhtk.training.dataset import Dataset
from zhtk.training.label_noise.check import set_aside_wrong_labels
from zhtk.training.plan import TrainingPlan
from zhtk.training.trials import Learner, scored_rows
from zhtk.training.validation import fold_splits


class LabelAudit(NamedTuple):
    """Holds the evidence against each label. Each array has one entry for each labelled row."""

    rows: Array  # the row's position in the data set
    odds: Array  # the log odds that its label is wrong
    suggestions: Array  # the most likely class other than its label
    probabilities: Array  # rows × classes
    is_set_aside: Array  # whether `train` leaves the row out as mislabelled


def audit_labels(plans: list[TrainingPlan], data: Dataset, fold_count: int) -> LabelAudit:
    """Return how likely each row's label is to be wrong, by cross-validation.

    There is one plan for each kind of model, and their calibrated out-of-fold logits are averaged. All of them use the
    first plan's steps.
    """
    first_plan = plans[0]
    data, _, learning_steps, examples = first_plan.prepare(data)
    splits = fold_splits(data, fold_count, first_plan.seed, data.classes >= 0, keeps_repeats=True)
    if len(splits) < 2:
        raise DataError("there are too few distinct texts to check one against the others")
    order = np.argsort(scored_rows(splits))  # from fold order back to row order
    labelled_rows = np.flatnonzero(data.classes >= 0)
    classes = data.classes[labelled_rows]
    logits = np.zeros((len(labelled_rows), len(data.labels)), np.float32)
    has_known_features = np.zeros(len(labelled_rows), bool)
    for plan in plans:
        plan.new_classifier().warn_if_slow(examples, len(splits))
        scores = Learner(plan.new_classifier, learning_steps, examples).out_of_fold_scores(splits)
        inverse_temperature = fit_softmax(scores.logits[order], classes, fits_power=False).inverse_temperature
        logits += scores.logits[order] * (inverse_temperature / len(plans))
        has_known_features |= scores.has_known_features[order]
    probabilities = softmax(logits)
    label_index = (np.arange(len(labelled_rows)), classes)
    label_logits = logits[label_index]
    logits[label_index] = -np.inf  # leave only the other classes
    # If no model knows any feature of a row, there is no evidence against its label.
    odds = np.where(has_known_features, np.logaddexp.reduce(logits, axis=1) - label_logits, -np.inf)
    return LabelAudit(
        rows=labelled_rows,
        odds=odds,
        suggestions=logits.argmax(axis=1),
        probabilities=probabilities,
        is_set_aside=set_aside_wrong_labels(examples).classes[labelled_rows] < 0,
    )
