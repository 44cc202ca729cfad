"""Scores from counts of (true classes, predicted classes) pairs."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.f1 import mean_f1
from zhtk.core.labels import LabelSet, natural_order
from zhtk.core.scores import ClassScores, Report
from zhtk.evaluation.intervals import macro_f1_interval

Pair = tuple[LabelSet, LabelSet | None]  # None stands for no prediction

_RESAMPLES = 300
_CONFUSIONS = 2000


class _PairTable:
    """Each distinct pair as its true, predicted and rightly predicted classes. Multi-label rows have several."""

    def __init__(self, cells: list[Pair], names: list[str]) -> None:
        number = {name: position for position, name in enumerate(names)}
        self._classes = len(names)
        right, true, claimed = [], [], []
        for cell, (labels, guesses) in enumerate(cells):
            true += [(cell, number[name]) for name in labels]
            claimed += [(cell, number.get(name, len(names))) for name in guesses or ()]
            right += [(cell, number[name]) for name in guesses or () if name in labels]
        self._parts = [np.array(part, np.int64).reshape(-1, 2).T.copy() for part in (right, true, claimed)]

    def class_counts(self, counts: Array) -> list[Array]:
        """Right, true and predicted rows of each class, and last of all the classes that no row has."""
        return [np.bincount(classes, counts[cells], self._classes + 1) for cells, classes in self._parts]

    def bootstrap_variance(self, counts: Array) -> float:
        """Of macro-F1. Drawing the cells' counts equals drawing rows, at any number of rows."""
        random = np.random.default_rng(0)
        rows = counts.sum()
        draws = [mean_f1(*self.class_counts(random.multinomial(rows, counts / rows))) for _ in range(_RESAMPLES)]
        return float(np.var(draws))


def with_rejection(pair: Pair, off_topic: str | None) -> Pair:
    """Return the pair, with the off-topic class as its prediction if a row that has a class got no answer.

    Rejecting an ordinary row thus costs the off-topic class precision.
    """
    true, guess = pair
    return (true, (off_topic,)) if off_topic and true and not guess else pair


def score(pairs: Mapping[Pair, int], dependence: float = 1, off_topic: str | None = None) -> Report:
    """Every row counts: no prediction is a wrong one. Macro averages cover the true classes.

    `dependence` is how many rows are worth one independent row. `off_topic` is the class that no answer stands for.
    """
    ordered = sorted(pairs, key=lambda pair: (pair[0], pair[1] or (), pair[1] is None))
    names = sorted({name for true, _ in ordered for name in true}, key=natural_order)
    cells = _PairTable([with_rejection(pair, off_topic) for pair in ordered], names)
    counts = np.array([pairs[pair] for pair in ordered])
    right, support, claimed = cells.class_counts(counts)
    f1 = 2 * right[:-1] / (support + claimed)[:-1]
    rows, macro = int(counts.sum()), mean_f1(right, support, claimed)
    wrong = Counter({pair: pairs[pair] for pair in ordered if pair[0] != pair[1]})
    classes: dict[str, ClassScores] = {
        name: {
            "precision": float(right[at] / max(claimed[at], 1)),
            "recall": float(right[at] / support[at]),
            "f1": float(f1[at]),
            "support": int(support[at]),
        }
        for at, name in enumerate(names)
    }
    return {
        "rows": rows,
        "accuracy": (rows - wrong.total()) / rows,
        "macro_f1": macro,
        "micro_f1": float(2 * right.sum() / max((support + claimed).sum(), 1)),
        "weighted_f1": float(f1 @ support[:-1] / max(support.sum(), 1)),
        "macro_f1_ci": macro_f1_interval(macro, cells.bootstrap_variance(counts), support[:-1], dependence),
        "classes": classes,
        "confusions": [
            {"label": _spelt(label), "pred": None if guess is None else _spelt(guess), "rows": count}
            for (label, guess), count in _confusions_to_keep(wrong)
        ],
        "no_prediction": sum(count for (_, guess), count in pairs.items() if guess is None),
    }


def _confusions_to_keep(wrong: Counter[Pair]) -> list[tuple[Pair, int]]:
    """Return the commonest mistakes, and also the commonest one of each class that those leave out."""
    kept: list[tuple[Pair, int]] = []
    covered: set[str] = set()
    for (true, guess), count in wrong.most_common():
        missed = set(true).difference(guess or ())
        if len(kept) < _CONFUSIONS or not missed <= covered:
            kept.append(((true, guess), count))
            covered |= missed
    return kept


def _spelt(labels: LabelSet) -> str | list[str]:
    return labels[0] if len(labels) == 1 else list(labels)
