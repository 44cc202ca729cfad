"""Finds rows that are probably mislabelled, by predicting each row with models trained on the other rows."""

import numpy as np

from zhtk.core.errors import DataError
from zhtk.models.base import Scores
from zhtk.models.calibration import fit_softmax
from zhtk.training.dataset import Dataset
from zhtk.training.label_noise.check import MAX_CLASSES, LabelCheck, check_labels, judge_labels
from zhtk.training.plan import Prepared, TrainingPlan
from zhtk.training.trials import Learner, scored_rows
from zhtk.training.validation import fold_splits


def audit_labels(plan: TrainingPlan, data: Dataset, fold_count: int, uses_kind: bool) -> LabelCheck:
    """Return the evidence against the label of each row that has a class.

    This is the check that `train` makes. With `uses_kind`, or with too many classes for that check, the plan's own
    kind of model gives the evidence.
    """
    prepared = plan.prepare(data)
    labelled = prepared.examples.labelled
    if len(np.unique(labelled.groups)) < 2:
        raise DataError("there are too few distinct texts to check one against the others")
    if uses_kind or labelled.class_count > MAX_CLASSES:
        return judge_labels(_calibrated_scores(plan, prepared, fold_count), labelled)
    return check_labels(labelled, fold_count)


def _calibrated_scores(plan: TrainingPlan, prepared: Prepared, fold_count: int) -> Scores:
    """Return the out-of-fold scores of the rows that have a class, by the plan's kind of model."""
    has_class = prepared.data.classes >= 0
    splits = fold_splits(prepared.data, fold_count, plan.seed, has_class, keeps_repeats=True)
    plan.new_classifier().warn_if_slow(prepared.examples, len(splits))
    scores = Learner(plan.new_classifier, prepared.learning_steps, prepared.examples).out_of_fold_scores(splits)
    order = np.argsort(scored_rows(splits))  # from fold order back to row order
    calibration = fit_softmax(scores.logits[order], prepared.data.classes[has_class], fits_power=False)
    return Scores(scores.logits[order] * calibration.inverse_temperature, scores.has_known_features[order])
