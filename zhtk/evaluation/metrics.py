"""Computes accuracy, F1 and the confusions, from how many rows have each pair of true and predicted classes."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.eval_report import ClassMetrics, Report
from zhtk.core.f1 import macro_f1_from_counts
from zhtk.core.labels import LabelSet, natural_sort_key
from zhtk.evaluation.intervals import macro_f1_interval

LabelPair = tuple[LabelSet, LabelSet | None]  # a row's true and predicted classes; None means no prediction

_BOOTSTRAP_SAMPLES = 300  # for the variance of macro-F1
_MAX_CONFUSIONS = 2000  # how many of the most common mistakes a report lists


class _PairTable:
    """Lists the true, predicted and correctly predicted classes of each distinct pair, so that NumPy can count them."""

    def __init__(self, pairs: list[LabelPair], names: list[str]) -> None:
        class_index = {name: position for position, name in enumerate(names)}
        self._class_count = len(names)
        right, true, predicted = [], [], []
        for index, (labels, predictions) in enumerate(pairs):
            true += [(index, class_index[name]) for name in labels]
            predicted += [(index, class_index.get(name, len(names))) for name in predictions or ()]
            right += [(index, class_index[name]) for name in predictions or () if name in labels]
        # Three arrays of shape (2, entries). Each entry is the index of a pair, and the number of one of its classes.
        self._entries = [np.array(entries, np.int64).reshape(-1, 2).T.copy() for entries in (right, true, predicted)]

    def class_counts(self, counts: Array) -> list[Array]:
        """Return each class's true positives, labelled rows and predicted rows. `counts` is the number of rows per
        pair.

        Each array has one extra item at its end, for all the predicted classes that no row is labelled with.
        """
        return [np.bincount(classes, counts[pairs], self._class_count + 1) for pairs, classes in self._entries]

    def bootstrap_variance(self, counts: Array) -> float:
        """Return the bootstrap variance of macro-F1.

        Resampling the count of each pair is the same as resampling rows, and does not get slower with more rows.
        """
        random = np.random.default_rng(0)
        rows = counts.sum()
        draws = [
            macro_f1_from_counts(*self.class_counts(random.multinomial(rows, counts / rows)))
            for _ in range(_BOOTSTRAP_SAMPLES)
        ]
        return float(np.var(draws))


def with_rejection(pair: LabelPair, off_topic: str | None) -> LabelPair:
    """Return the pair, with the off-topic class as its prediction if a row that has a class got no answer.

    So rejecting an ordinary row lowers the precision of the off-topic class.
    """
    true, prediction = pair
    return (true, (off_topic,)) if off_topic and true and not prediction else pair


def compute_metrics(pairs: Mapping[LabelPair, int], dependence: float = 1, off_topic: str | None = None) -> Report:
    """Return the main metrics, from the number of rows that have each pair.

    A row with no prediction counts as wrong. Macro averages cover the classes that some row is labelled with.

    `dependence` is the number of rows that count as one independent row. A higher value gives a wider interval. If
    `off_topic` names a class, a row that got no answer counts as predicted to be in that class.
    """
    sorted_pairs = sorted(pairs, key=lambda pair: (pair[0], pair[1] or (), pair[1] is None))
    names = sorted({name for true, _ in sorted_pairs for name in true}, key=natural_sort_key)
    table = _PairTable([with_rejection(pair, off_topic) for pair in sorted_pairs], names)
    counts = np.array([pairs[pair] for pair in sorted_pairs])
    true_positives, support, predicted = table.class_counts(counts)
    f1 = 2 * true_positives[:-1] / (support + predicted)[:-1]
    rows = int(counts.sum())
    macro = macro_f1_from_counts(true_positives, support, predicted)
    mistakes = Counter({pair: pairs[pair] for pair in sorted_pairs if pair[0] != pair[1]})
    classes: dict[str, ClassMetrics] = {
        name: {
            "precision": float(true_positives[index] / max(predicted[index], 1)),
            "recall": float(true_positives[index] / support[index]),
            "f1": float(f1[index]),
            "support": int(support[index]),
        }
        for index, name in enumerate(names)
    }
    return {
        "rows": rows,
        "accuracy": (rows - mistakes.total()) / rows,
        "macro_f1": macro,
        "micro_f1": float(2 * true_positives.sum() / max((support + predicted).sum(), 1)),
        "weighted_f1": float(f1 @ support[:-1] / max(support.sum(), 1)),
        "macro_f1_ci": macro_f1_interval(macro, table.bootstrap_variance(counts), support[:-1], dependence),
        "classes": classes,
        "confusions": [
            {"label": _as_json(label), "pred": None if prediction is None else _as_json(prediction), "rows": count}
            for (label, prediction), count in _confusions_to_keep(mistakes)
        ],
        "no_prediction": sum(count for (_, prediction), count in pairs.items() if prediction is None),
    }


def _confusions_to_keep(mistakes: Counter[LabelPair]) -> list[tuple[LabelPair, int]]:
    """Return the most common mistakes overall, plus the most common mistake of each class that is not yet covered."""
    kept: list[tuple[LabelPair, int]] = []
    covered: set[str] = set()
    for (true, prediction), count in mistakes.most_common():
        missed = set(true).difference(prediction or ())
        if len(kept) < _MAX_CONFUSIONS or not missed <= covered:
            kept.append(((true, prediction), count))
            covered |= missed
    return kept


def _as_json(labels: LabelSet) -> str | list[str]:
    """Return a label set as the report writes it: one name, or else a list."""
    return labels[0] if len(labels) == 1 else list(labels)
