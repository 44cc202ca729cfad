"""From scores to probabilities that can be trusted."""

from functools import cache
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, sigmoid

# On a few dozen rows, all of them right, the best scale is infinite. This pulls it back towards 1.
_PRIOR_STRENGTH = 0.5
MOST_NUMBERS = 2_000_000


class Calibration(NamedTuple):
    sharpness: float = 1.0
    offset: float = 0.0
    power: float = 1.0  # of each class's gap to the best. Noisy labels want less than 1: no lead is then ever safe


def fit_sigmoid(scores: Array, is_true: Array) -> Calibration:
    """Platt's scaling, shared by all classes."""
    from scipy.optimize import minimize

    scores, is_true = scores.astype(np.float64).ravel(), is_true.ravel()

    def loss(point: Array) -> tuple[float, Array]:
        scaled = np.exp(point[0]) * scores
        logits = scaled + point[1]
        errors = sigmoid(logits) - is_true
        value = np.logaddexp(0, logits).sum() - logits @ is_true + _PRIOR_STRENGTH * point @ point
        return value, np.array([errors @ scaled, errors.sum()]) + 2 * _PRIOR_STRENGTH * point

    shift, offset = minimize(loss, np.zeros(2), jac=True, bounds=[(-6, 6), (None, None)]).x
    return Calibration(float(np.exp(shift)), float(offset))


def fit_softmax(scores: Array, classes: Array, fits_power: bool = True) -> Calibration:
    """What brings the top probability nearest to being right or wrong (Brier's loss).

    The usual log loss lets a few mislabelled rows make every score timid.
    """
    stride = 1 + scores.size // MOST_NUMBERS
    is_right = scores[::stride].argmax(axis=1) == classes[::stride]
    gaps = gaps_to_best(scores[::stride])

    @cache
    def loss(point: tuple[float, float]) -> float:
        shift, bend = point
        top = 1 / np.exp(-((np.exp(shift) * gaps) ** np.exp(bend))).sum(axis=1)
        return float(((top - is_right) ** 2).sum() + _PRIOR_STRENGTH * (shift**2 + (2 * bend) ** 2))

    # A compass search, which takes 2 to 90 ms where importing SciPy's takes 500.
    moves = [(0, 0), (1, 0), (-1, 0), *([(0, 1), (0, -1)] if fits_power else [])]
    best, step = min(((shift / 2, 0.0) for shift in range(-12, 13)), key=loss), 0.25
    while step > 0.01:
        nearby = min(((best[0] + step * across, best[1] + step * up) for across, up in moves), key=loss)
        best, step = nearby, step / 2 if nearby == best else step
    return Calibration(sharpness=float(np.exp(best[0])), power=float(np.exp(best[1])))


def gaps_to_best(scores: Array) -> Array:
    return np.asarray(scores.max(axis=1, keepdims=True).astype(np.float64) - scores)
