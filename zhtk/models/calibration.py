"""Scaling scores so that their softmax is a probability that can be trusted."""

import numpy as np

from zhtk.arrays import Array

# On a few dozen rows, all of them right, the best scale is infinite. This pulls it back to the usual one.
_PRIOR_STRENGTH = 2.0
_MOST_NUMBERS = 2_000_000


def fit_sharpness(scores: Array, classes: Array, usual: float) -> float:
    """The factor on scores that makes held-out classes likeliest (temperature scaling)."""
    stride = 1 + scores.size // _MOST_NUMBERS
    scores, classes = scores[::stride].astype(np.float64), classes[::stride]
    scores -= scores.max(axis=1, keepdims=True, initial=-np.inf)
    true = scores[np.arange(len(classes)), classes].sum()

    def loss(shift: float) -> float:
        factor = usual * np.exp(shift)
        return float(np.log(np.exp(factor * scores).sum(axis=1)).sum() - factor * true + _PRIOR_STRENGTH * shift**2)

    low, high = -6.0, 6.0
    while high - low > 0.01:
        third = (high - low) / 3
        low, high = (low, high - third) if loss(low + third) < loss(high - third) else (low + third, high)
    return float(usual * np.exp((low + high) / 2))
