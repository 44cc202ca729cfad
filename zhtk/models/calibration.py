"""From scores to probabilities that can be trusted."""

from typing import NamedTuple

import numpy as np

from zhtk.arrays import Array, sigmoid, softmax

# On a few dozen rows, all of them right, the best scale is infinite. This pulls it back towards 1.
_PRIOR_STRENGTH = 0.5
MOST_NUMBERS = 2_000_000


class Calibration(NamedTuple):
    is_multilabel: bool = False
    sharpness: float = 1.0
    offset: float = 0.0

    def probabilities(self, scores: Array) -> Array:
        scaled = scores.astype(np.float64) * self.sharpness
        return sigmoid(scaled + self.offset) if self.is_multilabel else softmax(scaled)


def likely_labels(probabilities: Array) -> Array:
    """For multi-label rows: each class more likely than not. Every training row had one, so the best is always in."""
    is_chosen: Array = probabilities >= 0.5
    is_chosen[np.arange(len(is_chosen)), probabilities.argmax(axis=1)] = True
    return is_chosen


def fit_sigmoid(scores: Array, is_true: Array) -> Calibration:
    """Platt's scaling, shared by all classes."""
    from scipy.optimize import minimize

    stride = 1 + scores.size // MOST_NUMBERS
    scores, is_true = scores[::stride].astype(np.float64).ravel(), is_true[::stride].ravel()

    def loss(point: Array) -> tuple[float, Array]:
        scaled = np.exp(point[0]) * scores
        logits = scaled + point[1]
        errors = sigmoid(logits) - is_true
        value = np.logaddexp(0, logits).sum() - logits @ is_true + _PRIOR_STRENGTH * point @ point
        return value, np.array([errors @ scaled, errors.sum()]) + 2 * _PRIOR_STRENGTH * point

    shift, offset = minimize(loss, np.zeros(2), jac=True, bounds=[(-6, 6), (None, None)]).x
    return Calibration(True, float(np.exp(shift)), float(offset))


def fit_sharpness(scores: Array, classes: Array) -> float:
    """The factor on scores that brings the top probability nearest to being right or wrong (Brier's loss).

    The usual log loss lets a few mislabelled rows make every score timid.
    """
    stride = 1 + scores.size // MOST_NUMBERS
    scores = scores[::stride].astype(np.float64)
    is_right = scores.argmax(axis=1) == classes[::stride]
    scores -= scores.max(axis=1, keepdims=True)

    def loss(shift: float) -> float:
        top = 1 / np.exp(np.exp(shift) * scores).sum(axis=1)
        return float(((top - is_right) ** 2).sum() + _PRIOR_STRENGTH * shift**2)

    coarse = min(np.linspace(-6, 6, 25), key=loss)
    return float(np.exp(min(np.linspace(coarse - 0.5, coarse + 0.5, 41), key=loss)))
