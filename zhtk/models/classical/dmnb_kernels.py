"""The inner loop of `dmnb`."""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled


@compiled
def fit_class(indptr: Array, indices: Array, is_member: Array, order: Array, log_ratios: Array) -> float:
    """One class (side 0) against the rest (side 1). Fills in the weights and returns the bias."""
    start = math.log(len(log_ratios) + 1)  # Weka counts the class as an attribute
    counts = np.full((len(log_ratios), 2), start)
    totals, priors = np.full(2, start * (len(log_ratios) + 1)), np.ones(2)
    for row in order:
        terms = indices[indptr[row] : indptr[row + 1]]
        odds = math.log(priors[0] / priors[1]) - len(terms) * math.log(totals[0] / totals[1])
        for term in terms:
            odds += log_ratios[term]
        side = 0 if is_member[row] else 1
        error = 1 / (1 + math.exp(odds if side == 0 else -odds))
        if error < 1e-7:
            continue
        for term in terms:
            counts[term, side] += error
            log_ratios[term] = math.log(counts[term, 0] / counts[term, 1])
        totals[side] += error * len(terms)
        priors[side] += error
    for term in range(len(log_ratios)):
        log_ratios[term] -= math.log(totals[0] / totals[1])
    return math.log(priors[0] / priors[1])
