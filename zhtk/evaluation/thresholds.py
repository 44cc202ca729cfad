"""How far a score can be trusted: what a user needs to send doubtful rows to a person."""

import numpy as np

from zhtk.core.arrays import Array, run_starts
from zhtk.core.scores import AtPrecision, Coverage

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)


def calibration_error(scores: Array, is_right: Array) -> float:
    """The mean gap between score and accuracy, over bins of the score."""
    bins = np.minimum((scores * _BINS).astype(np.int64), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - is_right)).sum() / len(scores))


def coverage(scores: Array, is_right: Array, rows: int) -> list[Coverage]:
    """At each threshold, the share of rows that get an answer, and the share of those answers that is right."""
    answered = ((threshold, is_right[scores >= threshold]) for threshold in _THRESHOLDS)
    return [
        {"threshold": threshold, "coverage": len(answers) / rows, "accuracy": float(answers.mean())}
        for threshold, answers in answered
        if len(answers)
    ]


def threshold_for(precision: float, scores: Array, is_right: Array, labels: int) -> AtPrecision:
    """The lowest threshold whose answers reach a precision. `labels` counts the true ones."""
    order = np.argsort(-scores, kind="stable")
    scores, right = scores[order], np.cumsum(is_right[order])
    # A threshold cannot part equal scores.
    answers = np.append(run_starts(scores), len(scores))[1:]
    enough = answers[right[answers - 1] >= precision * answers - 1e-9]
    if not len(enough):
        return {"wanted": precision, "threshold": None}
    count = int(enough[-1])
    return {
        "wanted": precision,
        "threshold": float(scores[count - 1]),
        "precision": float(right[count - 1] / count),
        "recall": float(right[count - 1] / max(labels, 1)),
        "answers": count,
    }
