"""Scaling scores so that their softmax is a probability that can be trusted."""

import numpy as np

from zhtk.arrays import Array

# On a few dozen rows, all of them right, the best scale is infinite. This pulls it back towards 1.
_PRIOR_STRENGTH = 0.5
_MOST_NUMBERS = 2_000_000


def fit_sharpness(scores: Array, classes: Array) -> float:
    """The factor on scores that brings the top probability nearest to being right or wrong (Brier's loss).

    The usual log loss lets a few mislabelled rows make every score timid.
    """
    stride = 1 + scores.size // _MOST_NUMBERS
    scores = scores[::stride].astype(np.float64)
    is_right = scores.argmax(axis=1) == classes[::stride]
    scores -= scores.max(axis=1, keepdims=True)

    def loss(shift: float) -> float:
        top = 1 / np.exp(np.exp(shift) * scores).sum(axis=1)
        return float(((top - is_right) ** 2).sum() + _PRIOR_STRENGTH * shift**2)

    coarse = min(np.linspace(-6, 6, 25), key=loss)
    return float(np.exp(min(np.linspace(coarse - 0.5, coarse + 0.5, 41), key=loss)))
