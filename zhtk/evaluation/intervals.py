"""Computes a 95% confidence interval for macro-F1 that is also reliable on few rows."""

import math

from zhtk.core.arrays import Array

_Z = 1.96  # 95% of a normal distribution is within this many standard deviations of its mean


def macro_f1_interval(macro_f1: float, variance: float, support: Array, dependence: float) -> list[float]:
    """Return [low, high]: the Wilson interval for as many independent rows as would give this bootstrap variance.

    `support` has each class's number of rows. `dependence` is the number of rows that count as one independent row.

    The bootstrap alone finds no variance if the few rows of a class are all right, or all wrong. So the effective
    number of rows is capped at the number for a plain mean of the classes' accuracies.
    """
    if not len(support):
        return [0.0, 1.0]
    effective_rows = len(support) ** 2 / float((1 / support).sum())
    if variance > 1e-12 and 0 < macro_f1 < 1:
        effective_rows = min(effective_rows, macro_f1 * (1 - macro_f1) / variance)
    z2_over_n = _Z**2 * dependence / effective_rows
    centre = (macro_f1 + z2_over_n / 2) / (1 + z2_over_n)
    half_width = math.sqrt(z2_over_n * macro_f1 * (1 - macro_f1) + z2_over_n**2 / 4) / (1 + z2_over_n)
    return [max(min(centre - half_width, macro_f1), 0.0), min(max(centre + half_width, macro_f1), 1.0)]
