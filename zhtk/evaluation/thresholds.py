"""How far a score can be trusted: what a user needs to send doubtful rows to a person."""

from collections.abc import Iterable

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.scores import DECIMALS, AtPrecision, Coverage

# One answer that `predict` gives a row at each threshold above `floor`, up to and including `score`.
# A row has several if it has several labels, or if its answer backs off to an upper level as the threshold rises.
ANSWER = np.dtype(
    [
        ("score", np.float64),
        ("floor", np.float64),
        ("is_right", bool),
        ("is_first", bool),  # of those that the row gets together, so counting these counts rows
    ]
)
NO_FLOOR = -1.0

_BINS = 15
_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_FEWEST_DECIMALS, _USUAL_DECIMALS = 2, 3  # more than the usual only where no such threshold will do
_ROUNDING_LOSS = 0.02  # the share of the answers that may be given up for a threshold with fewer decimals


def calibration_error(scores: Array, is_right: Array) -> float:
    """The mean gap between score and accuracy, over bins of the score."""
    bins = np.minimum((scores * _BINS).astype(np.int64), _BINS - 1)
    return float(np.abs(np.bincount(bins, scores - is_right)).sum() / len(scores))


def given_at(threshold: float, answers: Array) -> Array:
    """Return the answers that `predict` gives at this threshold."""
    return np.asarray(answers[(answers["floor"] < threshold) & (threshold <= answers["score"])])


def rows_answered(threshold: float, answers: Array) -> int:
    """Return how many rows get an answer at this threshold."""
    return int(given_at(threshold, answers)["is_first"].sum())


def coverage(answers: Array, rows: int, also: Iterable[float] = (), lowest: float = 0) -> list[Coverage]:
    """Return the share of rows answered, and of answers right, at the usual thresholds and at those in `also`."""
    thresholds = sorted(threshold for threshold in {*_THRESHOLDS, *also} if threshold >= lowest)
    found = (_coverage_at(threshold, answers, rows) for threshold in thresholds)
    return [entry for entry in found if entry["coverage"]]


def _coverage_at(threshold: float, answers: Array, rows: int) -> Coverage:
    given = given_at(threshold, answers)
    entry: Coverage = {
        "threshold": threshold,
        "coverage": int(given["is_first"].sum()) / rows,
        "accuracy": int(given["is_right"].sum()) / max(len(given), 1),
    }
    if backed_off := int((given["floor"] != NO_FLOOR).sum()):
        entry["backed_off"] = backed_off / rows
    return entry


def threshold_for(precision: float, answers: Array, rows: int, labels: int, lowest: float = 0) -> AtPrecision:
    """Return a low threshold, with few decimals, whose answers reach a precision. `labels` counts the true ones."""
    counts: dict[float, int] = {}
    for decimals in range(_FEWEST_DECIMALS, DECIMALS + 1):
        if counts and decimals > _USUAL_DECIMALS:
            break
        if (option := _lowest_threshold(precision, answers, decimals, lowest)) is not None:
            counts[option] = len(given_at(option, answers))
    if not counts:
        return {"wanted": precision, "threshold": None}
    enough = (1 - _ROUNDING_LOSS) * max(counts.values())
    threshold = next(threshold for threshold, count in counts.items() if count >= enough)
    entry = _coverage_at(threshold, answers, rows)
    found: AtPrecision = {
        "wanted": precision,
        "threshold": threshold,
        "precision": entry["accuracy"],
        "recall": int(given_at(threshold, answers)["is_right"].sum()) / max(labels, 1),
        "answers": counts[threshold],
        "coverage": entry["coverage"],
    }
    if "backed_off" in entry:
        found["backed_off"] = entry["backed_off"]
    return found


def threshold_keeping(share: float, answers: Array, rows: int) -> float:
    """Return the highest threshold of two decimals at which this share of the rows is answered, or else 0."""
    candidates = np.unique(_rounded_down(answers["score"], _FEWEST_DECIMALS))
    keeping = candidates[_counts_at(candidates, answers[answers["is_first"]]) >= share * rows - 1e-9]
    return float(keeping[-1]) if len(keeping) else 0.0


def _lowest_threshold(precision: float, answers: Array, decimals: int, lowest: float) -> float | None:
    candidates = np.unique(_rounded_down(answers["score"], decimals))
    given, right = _counts_at(candidates, answers), _counts_at(candidates, answers[answers["is_right"]])
    reaching = candidates[(candidates >= lowest) & (given > 0) & (right >= precision * given - 1e-9)]
    return float(reaching[0]) if len(reaching) else None


def _counts_at(thresholds: Array, answers: Array) -> Array:
    """Return how many answers are given at each threshold: those that have begun, less those that have ended."""
    begun, ended = (np.searchsorted(np.sort(answers[bound]), thresholds) for bound in ("floor", "score"))
    return np.asarray(begun - ended)


def _rounded_down(scores: Array, decimals: int) -> Array:
    return np.asarray(np.floor(scores * 10**decimals + 1e-7) / 10**decimals)
