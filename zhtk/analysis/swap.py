"""May a new model take the place of an old one? Both answer the same rows."""

from dataclasses import dataclass, field
from typing import Literal, NotRequired, TypedDict

import numpy as np

from zhtk.analysis.scoring import Judged, Totals
from zhtk.core.arrays import Array, distinct_of
from zhtk.core.errors import DataError
from zhtk.core.labels import LabelSet, folded
from zhtk.core.scores import Report
from zhtk.evaluation.metrics import Pair, with_rejection
from zhtk.evaluation.significance import ALPHA, ScoredRows, difference_of_means
from zhtk.io.batch import Batch
from zhtk.io.records import set_aside

WorseClass = TypedDict("WorseClass", {"class": str, "rows": int, "old": float, "new": float})
Measure = Literal["macro_f1", "accuracy"]

_NOT_SCORED = -1


class PairedTest(TypedDict):
    """The difference between two models on the same rows, and whether it is real."""

    rows: int
    verdict: Literal["better", "worse", "no real difference", "no verdict"]
    delta: float
    delta_ci: list[float]
    p: float


class Swap(PairedTest):
    """The comparison of two models. It has no verdict if these rows are no fair test, and `reason` says why."""

    old: Report
    new: Report
    reason: NotRequired[Literal["train_overlap", "unseen_labels"]]
    measure: Measure  # that is tested: with several labels a row, the share that is all right
    without_overlap: NotRequired[PairedTest]  # on the rows that neither model was trained on, if only some are such
    fixed: int
    broken: int
    worse_classes: list[WorseClass]  # by F1
    warnings: NotRequired[list[str]]  # about both models


@dataclass
class Pairing:
    """The two models' answers, row by row."""

    _pairs: dict[Pair, int] = field(default_factory=dict)  # a number for each
    _rows: list[Array] = field(default_factory=list)  # of the numbers of the old model's pair and the new one's
    _groups: list[Array] = field(default_factory=list)
    _fixed: int = 0
    _broken: int = 0

    def add(self, old: Judged, new: Judged) -> Batch:
        """Add a batch, and return its rows that one model has right and the other wrong."""
        if list(old.batch.lines) != list(new.batch.lines):
            raise DataError("the two models read different rows from this file. Give --text-field")
        sides = zip(old.pairs, new.pairs, strict=True)
        numbers = [[self._pairs.setdefault(pair, len(self._pairs)) for pair in both] for both in sides]
        self._rows.append(np.array(numbers, np.int64).reshape(-1, 2))
        self._groups.append(new.fingerprints)
        is_right = new.is_right
        changed = [row for row, was_right in enumerate(old.is_right) if was_right != is_right[row]]
        batch = new.batch.only(changed)
        set_aside(batch.records, ["old_pred", "old_score", "change"])
        for row, record in zip(changed, batch.records, strict=True):
            record |= {f"old_{name}": old.batch.records[row][name] for name in ("pred", "score")}
            record["change"] = "fixed" if is_right[row] else "broken"
            self._fixed, self._broken = self._fixed + is_right[row], self._broken + (not is_right[row])
        return batch

    def result(self, totals: list[Totals], reports: list[Report]) -> Swap:
        """Return the comparison, from the totals and reports of the old model and the new."""
        old, new = reports
        numbers: dict[LabelSet | None, int] = {}
        rows, groups = np.concatenate(self._rows), np.concatenate(self._groups)
        old_true, before = self._numbered(totals[0], numbers)[rows[:, 0]].T
        true, after = self._numbered(totals[1], numbers)[rows[:, 1]].T
        is_scored = (old_true != _NOT_SCORED) & (true != _NOT_SCORED)
        if not is_scored.any() or not new["classes"]:
            raise DataError("no row is labelled with a class, so the two models cannot be compared")
        label_sets = list(numbers)
        has_one_label = all(len(label_sets[number] or ()) == 1 for number in distinct_of(true[is_scored]).tolist())
        is_multilabel = old.get("multilabel") or new.get("multilabel") or not has_one_label
        measure: Measure = "accuracy" if is_multilabel else "macro_f1"

        def test_on(is_used: Array) -> PairedTest:
            return _paired_test(measure, true[is_used], before[is_used], after[is_used], groups[is_used])

        test = test_on(is_scored)
        swap: Swap = {
            "old": old,
            "new": new,
            "rows": test["rows"],
            "verdict": test["verdict"],
            "delta": test["delta"],
            "delta_ci": test["delta_ci"],
            "p": test["p"],
            "measure": measure,
            "fixed": self._fixed,
            "broken": self._broken,
            "worse_classes": _worse_classes(old, new),
        }
        is_seen = totals[0].overlap().is_suspect | totals[1].overlap().is_suspect
        if (is_scored & is_seen).any():
            if (is_scored & ~is_seen).any():
                swap["without_overlap"] = test_on(is_scored & ~is_seen)
            if "without_overlap" not in swap or swap["without_overlap"]["verdict"] != swap["verdict"]:
                swap["verdict"], swap["reason"] = "no verdict", "train_overlap"
        if any(_knows_no_label(report, totals[0].judge.off_topic) for report in reports):
            swap["verdict"], swap["reason"] = "no verdict", "unseen_labels"
        return swap

    def _numbered(self, totals: Totals, numbers: dict[LabelSet | None, int]) -> Array:
        """Return each pair's label and prediction as one model's scores count them, as numbers from `numbers`."""
        table = np.full((len(self._pairs), 2), _NOT_SCORED)
        for pair, scored in totals.as_scored().items():
            for side, labels in enumerate(with_rejection(scored, totals.evaluation.rejection_class)):
                in_any_spelling = labels and tuple(sorted(map(folded, labels)))
                table[self._pairs[pair], side] = numbers.setdefault(in_any_spelling, len(numbers))
        return table


def _paired_test(measure: Measure, true: Array, before: Array, after: Array, groups: Array) -> PairedTest:
    if measure == "accuracy":
        delta, low, high, p = difference_of_means((after == true).astype(float) - (before == true), groups)
    else:
        class_count = int(max(true.max(), before.max(), after.max())) + 1
        rows = ScoredRows(true, groups, np.zeros(len(true)), class_count)
        delta, low, high, p = rows.compare(after[None], before[None])
    # Those tests approximate. A few texts with other answers prove no more than as many tosses of a coin.
    p = min(max(p, 2 * 0.5 ** len(distinct_of(groups[before != after]))), 1.0)
    return {
        "rows": len(true),
        "verdict": "no real difference" if p >= ALPHA else "better" if delta > 0 else "worse",
        "delta": delta,
        "delta_ci": [max(low, -1.0), min(high, 1.0)],
        "p": p,
    }


def _knows_no_label(report: Report, off_topic: str | None) -> bool:
    """Return whether the model has none of the rows' classes, as when it was trained for another task."""
    return report["classes"].keys() - {off_topic} <= set(report["unseen_labels"])


def _worse_classes(old: Report, new: Report) -> list[WorseClass]:
    before = {folded(name): scores["f1"] for name, scores in old["classes"].items()}
    worse: list[WorseClass] = [
        {"class": name, "rows": scores["support"], "old": before[folded(name)], "new": scores["f1"]}
        for name, scores in new["classes"].items()
        if scores["f1"] < before.get(folded(name), 0) - 1e-9
    ]
    return sorted(worse, key=lambda one: one["new"] - one["old"])
