"""Computes metrics for each level of hierarchical labels."""

from collections import Counter
from collections.abc import Iterable

from zhtk.core.eval_report import LevelMetrics
from zhtk.core.hierarchy import ancestors, cut_to_level, depth
from zhtk.core.labels import LabelSet, sorted_label_set
from zhtk.evaluation.metrics import LabelPair, compute_metrics


def branches_in(pairs: Iterable[LabelPair], class_names: list[str]) -> set[str]:
    """Return the branches: the label paths that have subclasses. A branch may also be one of a model's classes."""
    names = {name for pair in pairs for labels in pair for name in labels or ()}
    return ancestors(names.union(class_names))


def deepest_level(pairs: Iterable[LabelPair]) -> int:
    """Return the deepest level to which any row is labelled."""
    return max((depth(name) for true, _ in pairs for name in true), default=1)


def pair_at_level(pair: LabelPair, branches: set[str], level: int) -> LabelPair | None:
    """Return a row's label and prediction truncated to a level, or None if the label does not reach that level.

    A prediction that does not reach the level is unchanged, and so counts as wrong.
    """

    def cut(labels: LabelSet) -> LabelSet:
        return sorted_label_set(cut_to_level(name, level) for name in labels)

    true, predicted = pair
    if any(name in branches and depth(name) < level for name in true):
        return None
    return cut(true), None if predicted is None else cut(predicted)


def pairs_by_level(pairs: Counter[LabelPair], branches: set[str]) -> list[Counter[LabelPair]]:
    """Return the pairs at each level from the top, as far down as any row is labelled."""
    levels = []
    for level in range(1, deepest_level(pairs) + 1):
        level_pairs: Counter[LabelPair] = Counter()
        for pair, count in pairs.items():
            if cut_pair := pair_at_level(pair, branches, level):
                level_pairs[cut_pair] += count
        levels.append(level_pairs)
    return levels


def level_metrics(pairs: Counter[LabelPair], dependence: float, off_topic: str | None) -> LevelMetrics:
    """Return the metrics for the pairs of one level. The arguments are as in `compute_metrics`."""
    report = compute_metrics(pairs, dependence, off_topic)
    return {
        "rows": report["rows"],
        "accuracy": report["accuracy"],
        "macro_f1": report["macro_f1"],
        "macro_f1_ci": report["macro_f1_ci"],
    }
