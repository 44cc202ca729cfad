"""A 95% interval for macro-F1 that holds on few rows too."""

import math

from zhtk.core.arrays import Array

_Z = 1.96


def macro_f1_interval(score: float, variance: float, class_rows: Array, dependence: float) -> list[float]:
    """Wilson's interval, for as many independent rows as would give this bootstrap variance.

    The bootstrap alone sees no doubt where the few rows of a class are all right, or all wrong. So the rows are never
    taken to be worth more than in a plain mean of the classes' accuracies.
    """
    if not len(class_rows):
        return [0.0, 1.0]
    rows = len(class_rows) ** 2 / float((1 / class_rows).sum())
    if variance > 1e-12 and 0 < score < 1:
        rows = min(rows, score * (1 - score) / variance)
    pull = _Z**2 * dependence / rows
    centre = (score + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * score * (1 - score) + pull**2 / 4) / (1 + pull)
    return [max(min(centre - reach, score), 0.0), min(max(centre + reach, score), 1.0)]
