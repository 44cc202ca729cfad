"""Holds the compiled training loop of `dmnb`."""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled


@compiled
def fit_class(indptr: Array, indices: Array, is_member: Array, order: Array, log_ratios: Array) -> float:
    """Fit one class against all the others, and return its bias.

    Each row is predicted from the counts so far. The error is then added to the counts of the row's features, on
    the row's own side. Side 0 is the class, and side 1 is the rest.

    Args:
        indptr, indices: The features of each row, as a CSR matrix without values.
        is_member: For each row, whether it is in the class.
        order: The row numbers to visit, for all epochs one after another.
        log_ratios: Zeros, one for each feature. They are overwritten with the features' weights.
    """
    initial_count = math.log(len(log_ratios) + 1)  # Weka counts the class as an attribute
    counts = np.full((len(log_ratios), 2), initial_count)
    totals, priors = np.full(2, initial_count * (len(log_ratios) + 1)), np.ones(2)
    for row in order:
        features = indices[indptr[row] : indptr[row + 1]]
        log_odds = math.log(priors[0] / priors[1]) - len(features) * math.log(totals[0] / totals[1])
        for feature in features:
            log_odds += log_ratios[feature]
        side = 0 if is_member[row] else 1
        error = 1 / (1 + math.exp(log_odds if side == 0 else -log_odds))
        if error < 1e-7:
            continue
        for feature in features:
            counts[feature, side] += error
            log_ratios[feature] = math.log(counts[feature, 0] / counts[feature, 1])
        totals[side] += error * len(features)
        priors[side] += error
    for feature in range(len(log_ratios)):
        log_ratios[feature] -= math.log(totals[0] / totals[1])
    return math.log(priors[0] / priors[1])
