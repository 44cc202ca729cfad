"""Computes macro-F1 on arrays. Both evaluation and early stopping use it."""

import numpy as np

from zhtk.core.arrays import Array


def macro_f1(true: Array, predicted: Array, weights: Array | None, class_count: int) -> float:
    """Return macro-F1, from each row's true and predicted class numbers.

    `predicted` is `class_count` for a row with no prediction, or whose prediction is not one of the true classes.
    `weights` says how many times each row counts; None means once.
    """
    return macro_f1_from_counts(*class_counts(true, predicted, weights, class_count))


def macro_f1_of_sets(is_true: Array, is_predicted: Array) -> float:
    """Return macro-F1 for multi-label rows, from two boolean arrays of shape (rows, classes)."""
    return macro_f1_from_counts((is_true & is_predicted).sum(axis=0), is_true.sum(axis=0), is_predicted.sum(axis=0))


def macro_f1_from_counts(true_positives: Array, support: Array, predicted_counts: Array) -> float:
    """Return macro-F1 from the counts of each class. Classes that no row is labelled with are left out."""
    has_rows = support > 0
    return float((2 * true_positives[has_rows] / (support + predicted_counts)[has_rows]).sum() / max(has_rows.sum(), 1))


def class_counts(true: Array, predicted: Array, weights: Array | None, class_count: int) -> tuple[Array, Array, Array]:
    """Return each class's true positives, labelled rows and predicted rows. The arguments are as in `macro_f1`."""
    is_right = true == predicted
    return (
        np.bincount(true, is_right if weights is None else is_right * weights, class_count),
        np.bincount(true, weights, class_count),
        np.bincount(predicted, weights, class_count + 1)[:class_count],
    )
