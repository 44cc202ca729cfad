"""Scores from counts of (true class, predicted class) pairs."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.labels import members, natural_order

Pair = tuple[str, str | None]

_RESAMPLES = 1000
_CONFUSIONS = 2000


class _Cells:
    """Each distinct pair as its true, predicted and rightly predicted classes. Multi-label rows have several."""

    def __init__(self, cells: list[Pair], names: list[str]) -> None:
        number = {name: position for position, name in enumerate(names)}
        self._classes = len(names)
        right, true, claimed = [], [], []
        for cell, (label, guess) in enumerate(cells):
            labels, guesses = members(label), members(guess)
            true += [(cell, number[name]) for name in labels]
            claimed += [(cell, number.get(name, len(names))) for name in guesses]
            right += [(cell, number[name]) for name in guesses if name in labels]
        self._parts = [np.array(part, np.int64).reshape(-1, 2).T.copy() for part in (right, true, claimed)]

    def tally(self, counts: Array) -> list[Array]:
        """Right, true and predicted rows of each class, and last of all the classes that no row has."""
        return [np.bincount(classes, counts[cells], self._classes + 1) for cells, classes in self._parts]

    def interval(self, counts: Array) -> list[float]:
        """A 95% bootstrap interval. Drawing the cells' counts equals drawing rows, at any number of rows."""
        random = np.random.default_rng(0)
        rows = counts.sum()
        draws = [_mean_f1(*self.tally(random.multinomial(rows, counts / rows))) for _ in range(_RESAMPLES)]
        return [float(bound) for bound in np.percentile(draws, [2.5, 97.5])]


def score(pairs: Mapping[Pair, int]) -> dict[str, Any]:
    """Every row counts: no prediction is a wrong one. Macro averages cover the true classes."""
    ordered = sorted(pairs, key=lambda pair: (pair[0], pair[1] or ""))
    names = sorted({name for true, _ in ordered for name in members(true)}, key=natural_order)
    cells, counts = _Cells(ordered, names), np.array([pairs[pair] for pair in ordered])
    right, support, claimed = cells.tally(counts)
    f1 = 2 * right[:-1] / (support + claimed)[:-1]
    rows = int(counts.sum())
    wrong = Counter({pair: pairs[pair] for pair in ordered if pair[0] != pair[1]})
    return {
        "rows": rows,
        "accuracy": (rows - wrong.total()) / rows,
        "macro_f1": float(f1.mean()),
        "micro_f1": float(2 * right.sum() / (support + claimed).sum()),
        "weighted_f1": float(f1 @ support[:-1] / support.sum()),
        "macro_f1_ci": cells.interval(counts),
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
            {"label": _spelt(label), "pred": _spelt(guess), "rows": count}
            for (label, guess), count in wrong.most_common(_CONFUSIONS)
        ],
        "no_prediction": sum(count for (_, guess), count in pairs.items() if guess is None),
    }


def _spelt(key: str | None) -> Any:
    return names if len(names := members(key)) > 1 else key


def macro_f1(true: Array, predicted: Array, counts: Array | None, classes: int) -> float:
    """`predicted` holds `classes` where there is no prediction, or one outside the true classes."""
    return _mean_f1(*tally(true, predicted, counts, classes))


def macro_f1_of_sets(is_true: Array, is_predicted: Array) -> float:
    return _mean_f1((is_true & is_predicted).sum(axis=0), is_true.sum(axis=0), is_predicted.sum(axis=0))


def _mean_f1(right: Array, support: Array, claimed: Array) -> float:
    present = support > 0
    return float((2 * right[present] / (support + claimed)[present]).mean())


def tally(true: Array, predicted: Array, counts: Array | None, classes: int) -> tuple[Array, Array, Array]:
    hits = true == predicted
    return (
        np.bincount(true, hits if counts is None else hits * counts, classes),
        np.bincount(true, counts, classes),
        np.bincount(predicted, counts, classes + 1)[:classes],
    )
