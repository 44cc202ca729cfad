"""Macro-F1 on arrays, which both scoring and early stopping need."""

import numpy as np

from zhtk.core.arrays import Array


def macro_f1(true: Array, predicted: Array, counts: Array | None, classes: int) -> float:
    """`predicted` holds `classes` where there is no prediction, or one outside the true classes."""
    return mean_f1(*class_counts(true, predicted, counts, classes))


def macro_f1_of_sets(is_true: Array, is_predicted: Array) -> float:
    return mean_f1((is_true & is_predicted).sum(axis=0), is_true.sum(axis=0), is_predicted.sum(axis=0))


def mean_f1(right: Array, support: Array, claimed: Array) -> float:
    present = support > 0
    return float((2 * right[present] / (support + claimed)[present]).sum() / max(present.sum(), 1))


def class_counts(true: Array, predicted: Array, counts: Array | None, classes: int) -> tuple[Array, Array, Array]:
    hits = true == predicted
    return (
        np.bincount(true, hits if counts is None else hits * counts, classes),
        np.bincount(true, counts, classes),
        np.bincount(predicted, counts, classes + 1)[:classes],
    )
