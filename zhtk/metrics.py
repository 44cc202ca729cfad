"""Scores from counts of (true class, predicted class) pairs."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.labels import natural_order

Pair = tuple[str, str | None]

_RESAMPLES = 1000
_CONFUSIONS = 2000


def score(pairs: Mapping[Pair, int]) -> dict[str, Any]:
    """Every row counts: no prediction is a wrong one. Macro averages cover the true classes."""
    cells = sorted(pairs, key=lambda pair: (pair[0], pair[1] or ""))
    names = sorted({true for true, _ in cells}, key=natural_order)
    number = {name: position for position, name in enumerate(names)}
    true = np.array([number[pair[0]] for pair in cells])
    predicted = np.array([number.get(pair[1] or "", len(names)) for pair in cells])
    counts = np.array([pairs[pair] for pair in cells])
    right, support, claimed = tally(true, predicted, counts, len(names))
    f1 = 2 * right / (support + claimed)
    rows = int(counts.sum())
    unanswered = sum(count for (_, guess), count in pairs.items() if guess is None)
    wrong = Counter({pair: pairs[pair] for pair in cells if pair[0] != pair[1]})
    return {
        "rows": rows,
        "accuracy": float(right.sum() / rows),
        "macro_f1": float(f1.mean()),
        "micro_f1": float(2 * right.sum() / (2 * rows - unanswered)),
        "weighted_f1": float(f1 @ support / rows),
        "macro_f1_ci": _interval(true, predicted, counts, len(names)),
        "classes": {
            name: {
                "precision": float(right[at] / max(claimed[at], 1)),
                "recall": float(right[at] / support[at]),
                "f1": float(f1[at]),
                "support": int(support[at]),
            }
            for at, name in enumerate(names)
        },
        "confusions": [
            {"label": label, "pred": guess, "rows": count} for (label, guess), count in wrong.most_common(_CONFUSIONS)
        ],
        "no_prediction": unanswered,
    }


def macro_f1(true: Array, predicted: Array, counts: Array | None, classes: int) -> float:
    """`predicted` holds `classes` where there is no prediction, or one outside the true classes."""
    right, support, claimed = tally(true, predicted, counts, classes)
    present = support > 0
    return float((2 * right[present] / (support + claimed)[present]).mean())


def tally(true: Array, predicted: Array, counts: Array | None, classes: int) -> tuple[Array, Array, Array]:
    hits = true == predicted
    return (
        np.bincount(true, hits if counts is None else hits * counts, classes),
        np.bincount(true, counts, classes),
        np.bincount(predicted, counts, classes + 1)[:classes],
    )


def _interval(true: Array, predicted: Array, counts: Array, classes: int) -> list[float]:
    """A 95% bootstrap interval. Drawing the cells' counts equals drawing rows, at any number of rows."""
    random = np.random.default_rng(0)
    rows = counts.sum()
    draws = [macro_f1(true, predicted, random.multinomial(rows, counts / rows), classes) for _ in range(_RESAMPLES)]
    return [float(bound) for bound in np.percentile(draws, [2.5, 97.5])]
