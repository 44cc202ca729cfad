"""Scoring labels that are paths, level by level."""

from collections import Counter

from zhtk.core.hierarchy import ancestors, cut_to, depth
from zhtk.core.labels import LabelSet, in_order
from zhtk.core.scores import LevelScores
from zhtk.evaluation.metrics import Pair, score


def branches_in(pairs: Counter[Pair], class_names: list[str]) -> set[str]:
    """The paths that stop short of a class."""
    names = {name for pair in pairs for labels in pair for name in labels or ()}
    return ancestors(names.union(class_names)).difference(class_names)


def at_level(pairs: Counter[Pair], branches: set[str], level: int) -> Counter[Pair]:
    """A row that is not labelled so deep is left out, and a prediction that stops short is none."""

    def stops_short(labels: LabelSet | None) -> bool:
        return any(name in branches and depth(name) < level for name in labels or ())

    def cut(labels: LabelSet) -> LabelSet:
        return in_order(cut_to(name, level) for name in labels)

    found: Counter[Pair] = Counter()
    for (true, guess), count in pairs.items():
        if not stops_short(true):
            found[cut(true), None if guess is None or stops_short(guess) else cut(guess)] += count
    return found


def by_level(pairs: Counter[Pair], branches: set[str]) -> list[Counter[Pair]]:
    """From the top, as far down as any row is labelled."""
    deepest = max((depth(name) for true, _ in pairs for name in true), default=1)
    return [at_level(pairs, branches, level) for level in range(1, deepest + 1)]


def level_scores(pairs: Counter[Pair], dependence: float) -> LevelScores:
    found = score(pairs, dependence)
    return {
        "rows": found["rows"],
        "accuracy": found["accuracy"],
        "macro_f1": found["macro_f1"],
        "macro_f1_ci": found["macro_f1_ci"],
    }
