"""Measures what each threshold on the score does: how many rows get an answer, and how many answers are right."""

from collections.abc import Iterable

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.eval_report import SCORE_DECIMALS, AtPrecision, Coverage

# One answer that `predict` gives a row at each threshold above `floor`, up to and including `score`.
# A row has several if it has several labels, or if its answer backs off to an upper level as the threshold rises.
ANSWER = np.dtype(
    [
        ("score", np.float64),
        ("floor", np.float64),
        ("is_right", bool),
        ("is_first", bool),  # true for only one of a row's answers at a threshold, so the sum counts rows
    ]
)
NO_FLOOR = -1.0  # the floor of an answer that is given even at a threshold of 0

_CALIBRATION_BINS = 15  # equal ranges of the score, in which accuracy is compared with the score
_STANDARD_THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)  # the thresholds in every coverage table
_MIN_DECIMALS = 2  # min number of decimals in a suggested threshold
_PREFERRED_MAX_DECIMALS = 3  # more decimals are used only if no shorter threshold reaches the precision
_MAX_ROUNDING_LOSS = 0.02  # the share of the answers that may be lost to get a threshold with fewer decimals


def calibration_error(scores: Array, is_right: Array) -> float:
    """Return the expected calibration error: the mean gap between score and accuracy, over bins of the score."""
    bins = np.minimum((scores * _CALIBRATION_BINS).astype(np.int64), _CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, scores - is_right)).sum() / len(scores))


def answers_at(threshold: float, answers: Array) -> Array:
    """Return the answers that `predict` gives at this threshold."""
    return np.asarray(answers[(answers["floor"] < threshold) & (threshold <= answers["score"])])


def rows_answered(threshold: float, answers: Array) -> int:
    """Return how many rows get an answer at this threshold."""
    return int(answers_at(threshold, answers)["is_first"].sum())


def coverage(
    answers: Array, rows: int, extra_thresholds: Iterable[float] = (), min_threshold: float = 0
) -> list[Coverage]:
    """Return the share of rows answered, and of answers right, at the standard thresholds and the extra ones."""
    thresholds = sorted(
        threshold for threshold in {*_STANDARD_THRESHOLDS, *extra_thresholds} if threshold >= min_threshold
    )
    entries = (_coverage_at(threshold, answers, rows) for threshold in thresholds)
    return [entry for entry in entries if entry["coverage"]]


def _coverage_at(threshold: float, answers: Array, rows: int) -> Coverage:
    answered = answers_at(threshold, answers)
    entry: Coverage = {
        "threshold": threshold,
        "coverage": int(answered["is_first"].sum()) / rows,
        "accuracy": int(answered["is_right"].sum()) / max(len(answered), 1),
    }
    if backed_off := int((answered["floor"] != NO_FLOOR).sum()):
        entry["backed_off"] = backed_off / rows
    return entry


def threshold_for_precision(
    precision: float, answers: Array, rows: int, label_count: int, min_threshold: float = 0
) -> AtPrecision:
    """Return a low threshold with few decimals at which the answers reach this precision, and its metrics.

    `label_count` is the number of true labels in all the rows. Recall is a share of that number.
    """
    answer_counts: dict[float, int] = {}
    for decimals in range(_MIN_DECIMALS, SCORE_DECIMALS + 1):
        if answer_counts and decimals > _PREFERRED_MAX_DECIMALS:
            break
        if (candidate := _lowest_threshold(precision, answers, decimals, min_threshold)) is not None:
            answer_counts[candidate] = len(answers_at(candidate, answers))
    if not answer_counts:
        return {"wanted": precision, "threshold": None}
    min_answers = (1 - _MAX_ROUNDING_LOSS) * max(answer_counts.values())
    threshold = next(threshold for threshold, count in answer_counts.items() if count >= min_answers)
    entry = _coverage_at(threshold, answers, rows)
    result: AtPrecision = {
        "wanted": precision,
        "threshold": threshold,
        "precision": entry["accuracy"],
        "recall": int(answers_at(threshold, answers)["is_right"].sum()) / max(label_count, 1),
        "answers": answer_counts[threshold],
        "coverage": entry["coverage"],
    }
    if "backed_off" in entry:
        result["backed_off"] = entry["backed_off"]
    return result


def threshold_keeping(share: float, answers: Array, rows: int) -> float:
    """Return the highest threshold of two decimals at which this share of the rows is answered, or else 0."""
    candidates = np.unique(_rounded_down(answers["score"], _MIN_DECIMALS))
    keeping = candidates[_counts_at(candidates, answers[answers["is_first"]]) >= share * rows - 1e-9]
    return float(keeping[-1]) if len(keeping) else 0.0


def _lowest_threshold(precision: float, answers: Array, decimals: int, min_threshold: float) -> float | None:
    """Return the lowest threshold with this many decimals that reaches the precision, or None if none does."""
    candidates = np.unique(_rounded_down(answers["score"], decimals))
    answer_counts, right_counts = _counts_at(candidates, answers), _counts_at(candidates, answers[answers["is_right"]])
    reaching = candidates[
        (candidates >= min_threshold) & (answer_counts > 0) & (right_counts >= precision * answer_counts - 1e-9)
    ]
    return float(reaching[0]) if len(reaching) else None


def _counts_at(thresholds: Array, answers: Array) -> Array:
    """Return, for each threshold, the number of answers with floor < threshold <= score."""
    floors_below, scores_below = (np.searchsorted(np.sort(answers[bound]), thresholds) for bound in ("floor", "score"))
    return np.asarray(floors_below - scores_below)


def _rounded_down(scores: Array, decimals: int) -> Array:
    return np.asarray(np.floor(scores * 10**decimals + 1e-7) / 10**decimals)
