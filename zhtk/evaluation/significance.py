"""Tests whether a difference in macro-F1 is more than chance, with a paired test over rows, folds and seeds."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.f1 import class_counts, macro_f1

ALPHA = 0.05  # the significance level
# Folds share training rows, so their errors are related and the row-by-row variance is too small.
# That variance is multiplied by this factor.
_FOLD_OVERLAP_FACTOR = 1.5


class Difference(NamedTuple):
    """The result of a test: the difference `delta`, its interval, and its two-sided p-value."""

    delta: float
    low: float  # `low` and `high` are the 95% confidence interval of `delta`
    high: float
    p: float


class ScoredRows:
    """Contains the held-out rows on which several models are compared.

    `true`, `groups` and `folds` have each row's class number, group of duplicates and fold. Predictions are arrays of
    class numbers with the shape (seeds, rows), in which the value `class_count` means no prediction.
    """

    def __init__(self, true: Array, groups: Array, folds: Array, class_count: int) -> None:
        self.true = true
        self.class_count = class_count
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._folds = np.unique(folds, return_inverse=True)[1]

    @cached_property
    def fold_rows(self) -> list[Array]:
        """Return the indices of the rows in each fold."""
        return [np.flatnonzero(self._folds == fold) for fold in range(self._folds.max() + 1)]

    def macro_f1(self, predictions: Array) -> float:
        """Return the mean of macro-F1 over the seeds."""
        return float(np.mean([macro_f1(self.true, row, None, self.class_count) for row in predictions]))

    def compare(self, first: Array, second: Array) -> Difference:
        """Return the macro-F1 of `first` minus the macro-F1 of `second`, with its interval and p-value."""
        delta = self.macro_f1(first) - self.macro_f1(second)
        contributions = self._contributions(first, second)
        by_row = contributions[0].mean(axis=0) - contributions[1].mean(axis=0)
        fold_count = len(self.fold_rows)
        # Duplicate rows have the same errors, so each group of duplicates counts once.
        sampling_variance = (np.bincount(self._groups, by_row) ** 2).sum() * (
            _FOLD_OVERLAP_FACTOR if fold_count > 1 else 1
        )

        components = [(sampling_variance, np.inf)]  # each is a variance, and its degrees of freedom
        # The randomness of one fit affects all of its rows together. Several seeds measure that variance.
        for contribution in contributions:
            if len(contribution) > 1:
                by_run = np.array([np.bincount(self._folds, row) for row in contribution])
                components.append(
                    (by_run.var(axis=0, ddof=1).sum() / len(contribution), fold_count * (len(contribution) - 1))
                )
        # Add any disagreement between the folds that the components above do not explain.
        if fold_count > 1:
            by_fold = np.bincount(self._folds, by_row) - by_row.mean() * np.bincount(self._folds)
            unexplained = fold_count * by_fold.var(ddof=1) - sum(variance for variance, _ in components)
            components.append((max(unexplained, 0), fold_count - 1))

        variance = sum(variance for variance, _ in components)
        if variance < 1e-20:
            return Difference(delta, delta, delta, 1.0)
        # This is Satterthwaite's approximation.
        degrees_of_freedom = 1 / max(
            sum((component / variance) ** 2 / degrees for component, degrees in components), 1e-6
        )
        return _t_test(delta, variance, degrees_of_freedom)

    def _contributions(self, *prediction_sets: Array) -> list[Array]:
        """Return, for each set of predictions, what each prediction adds to macro-F1.

        Macro-F1 is not a sum over rows, so this is a linear approximation, taken midway between the sets.
        """
        counts = [
            np.mean([class_counts(self.true, row, None, self.class_count) for row in predictions], axis=0)
            for predictions in prediction_sets
        ]
        true_positives, support, predicted = np.mean(counts, axis=0)
        class_weight = (support > 0) / np.maximum(support + predicted, 1) / np.count_nonzero(support)
        cost = np.append(2 * true_positives / np.maximum(support + predicted, 1) * class_weight, 0)
        return [
            2 * class_weight[self.true] * (predictions == self.true) - cost[predictions]
            for predictions in prediction_sets
        ]


def difference_of_means(gains: Array, groups: Array) -> Difference:
    """Test whether the mean of the rows' gains differs from zero. Rows in the same group count as one."""
    delta = float(gains.mean())
    # The variance is taken around zero, as in McNemar's test. Around the mean, two rows with equal gains would
    # have no variance, and so would look like proof.
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], gains / len(gains))
    return _t_test(delta, max(float(sums @ sums), 1e-20), max(len(sums) - 1, 1))


def _t_test(delta: float, variance: float, degrees_of_freedom: float) -> Difference:
    """Return the interval and p-value of Student's t-test, for a difference that has this variance."""
    standard_error = float(np.sqrt(variance))
    from scipy.special import stdtr, stdtrit  # here, because `train` imports this module and seldom needs SciPy

    half_width = float(stdtrit(degrees_of_freedom, 1 - ALPHA / 2)) * standard_error
    return Difference(
        delta,
        delta - half_width,
        delta + half_width,
        float(2 * stdtr(degrees_of_freedom, -abs(delta) / standard_error)),
    )


def holm_correction(p_values: Sequence[float]) -> list[float]:
    """Return the p-values adjusted by Holm's method, which limits the chance that any of the tests is a false alarm."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())
