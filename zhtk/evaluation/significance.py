"""Is a difference in macro-F1 real? A paired test over rows, folds and seeds, and Holm's correction."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from zhtk.core.arrays import Array
from zhtk.core.f1 import class_counts, macro_f1

ALPHA = 0.05
# Folds share training rows, so their errors are related and the row-by-row variance is too small.
_OVERLAP_ALLOWANCE = 1.5


class Difference(NamedTuple):
    delta: float
    low: float
    high: float
    p: float


class ScoredRows:
    """The scored rows, which every cell shares. A cell's predictions are seeds × rows."""

    def __init__(self, true: Array, groups: Array, folds: Array, class_count: int) -> None:
        self.true, self.class_count = true, class_count
        self._groups = np.unique(groups, return_inverse=True)[1]
        self._folds = np.unique(folds, return_inverse=True)[1]

    @cached_property
    def fold_rows(self) -> list[Array]:
        return [np.flatnonzero(self._folds == fold) for fold in range(self._folds.max() + 1)]

    def macro_f1(self, predictions: Array) -> float:
        return float(np.mean([macro_f1(self.true, row, None, self.class_count) for row in predictions]))

    def compare(self, ours: Array, theirs: Array) -> Difference:
        delta = self.macro_f1(ours) - self.macro_f1(theirs)
        worths = self._worths(ours, theirs)
        by_row = worths[0].mean(axis=0) - worths[1].mean(axis=0)
        fold_count = len(self.fold_rows)
        # Duplicates rise and fall together, so they count once.
        sampling = (np.bincount(self._groups, by_row) ** 2).sum() * (_OVERLAP_ALLOWANCE if fold_count > 1 else 1)

        # A lucky or unlucky fit moves all of its rows at once. Seeds show that directly, where there are several.
        parts = [(sampling, np.inf)]
        for worth in worths:
            if len(worth) > 1:
                by_run = np.array([np.bincount(self._folds, row) for row in worth])
                parts.append((by_run.var(axis=0, ddof=1).sum() / len(worth), fold_count * (len(worth) - 1)))
        # Folds that disagree by more than all this explains show it too.
        if fold_count > 1:
            by_fold = np.bincount(self._folds, by_row) - by_row.mean() * np.bincount(self._folds)
            unexplained = fold_count * by_fold.var(ddof=1) - sum(variance for variance, _ in parts)
            parts.append((max(unexplained, 0), fold_count - 1))

        variance = sum(variance for variance, _ in parts)
        if variance < 1e-20:
            return Difference(delta, delta, delta, 1.0)
        freedom = 1 / max(sum((part / variance) ** 2 / degrees for part, degrees in parts), 1e-6)  # Satterthwaite
        return _t_test(delta, variance, freedom)

    def _worths(self, *cells: Array) -> list[Array]:
        """What each prediction adds to macro-F1, to first order, midway between the cells."""
        counts = [
            np.mean([class_counts(self.true, row, None, self.class_count) for row in cell], axis=0) for cell in cells
        ]
        right, support, claimed = np.mean(counts, axis=0)
        share = (support > 0) / np.maximum(support + claimed, 1) / np.count_nonzero(support)
        cost = np.append(2 * right / np.maximum(support + claimed, 1) * share, 0)
        return [2 * share[self.true] * (cell == self.true) - cost[cell] for cell in cells]


def difference_of_means(by_row: Array, groups: Array) -> Difference:
    """Of what each row gains. Duplicates count once."""
    delta = float(by_row.mean())
    # The spread is around no gain, as in McNemar's test. Around the mean, two rows that agree would be proof.
    sums = np.bincount(np.unique(groups, return_inverse=True)[1], by_row / len(by_row))
    return _t_test(delta, max(float(sums @ sums), 1e-20), max(len(sums) - 1, 1))


def _t_test(delta: float, variance: float, freedom: float) -> Difference:
    error = float(np.sqrt(variance))
    reach = float(stdtrit(freedom, 1 - ALPHA / 2)) * error
    return Difference(delta, delta - reach, delta + reach, float(2 * stdtr(freedom, -abs(delta) / error)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that, of all these tests, the chance that any is a false alarm stays within the level."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return list(np.minimum(adjusted, 1).tolist())
