"""May a new model take the place of an old one? Both answer the same rows."""

from dataclasses import dataclass, field
from typing import Literal, TypedDict

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import LabelSet, folded
from zhtk.core.scores import Report
from zhtk.evaluation.records import Judged
from zhtk.evaluation.significance import ALPHA, ScoredRows, difference_of_means
from zhtk.io.batch import Batch
from zhtk.io.records import set_aside

WorseClass = TypedDict("WorseClass", {"class": str, "rows": int, "old": float, "new": float})


class Swap(TypedDict):
    old: Report
    new: Report
    verdict: Literal["better", "worse", "no real difference"]
    measure: Literal["macro_f1", "accuracy"]  # that is tested: with several labels a row, the share that is all right
    delta: float
    delta_ci: list[float]
    p: float
    fixed: int
    broken: int
    worse_classes: list[WorseClass]  # by F1


@dataclass
class Pairing:
    """The two models' answers, row by row."""

    _numbers: dict[LabelSet | None, int] = field(default_factory=dict)
    _rows: list[Array] = field(default_factory=list)  # of the truth, the old answer and the new, as numbers
    _groups: list[Array] = field(default_factory=list)
    _fixed: int = 0
    _broken: int = 0

    def add(self, old: Judged, new: Judged) -> Batch:
        """Returns the rows that one of them has right and the other wrong."""
        if list(old.batch.lines) != list(new.batch.lines):
            raise DataError("the two models read different rows from this file. Give --text-field")
        sides = zip(old.pairs, new.pairs, strict=True)
        numbers = [list(map(self._number, (true, before, after))) for (_, before), (true, after) in sides]
        self._rows.append(np.array(numbers, np.int64).reshape(-1, 3))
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

    def _number(self, labels: LabelSet | None) -> int:
        return self._numbers.setdefault(labels and tuple(sorted(map(folded, labels))), len(self._numbers))

    def result(self, old: Report, new: Report) -> Swap:
        rows, groups = np.concatenate(self._rows), np.concatenate(self._groups)
        is_multilabel = bool(old.get("multilabel") or new.get("multilabel"))
        if is_multilabel:
            true, before, after = rows.T
            delta, low, high, p = difference_of_means((after == true) * 1.0 - (before == true), groups)
        else:
            # As in each model's own score: not rows labelled only to an upper level, or set aside as off-topic.
            scored = {folded(name) for name in new["classes"].keys() - ancestors(new["classes"])}
            is_scored = np.array([bool(labels) and scored.issuperset(labels or ()) for labels in self._numbers])[
                rows[:, 0]
            ]
            if not is_scored.any():
                raise DataError("no row is labelled with a class, so the two models cannot be compared")
            true, before, after = rows[is_scored].T
            test = ScoredRows(true, groups[is_scored], np.zeros(len(true)), len(self._numbers))
            delta, low, high, p = test.compare(after[None], before[None])
        return {
            "old": old,
            "new": new,
            "verdict": "no real difference" if p >= ALPHA else "better" if delta > 0 else "worse",
            "measure": "accuracy" if is_multilabel else "macro_f1",
            "delta": delta,
            "delta_ci": [low, high],
            "p": p,
            "fixed": self._fixed,
            "broken": self._broken,
            "worse_classes": _worse_classes(old, new),
        }


def _worse_classes(old: Report, new: Report) -> list[WorseClass]:
    before = {folded(name): scores["f1"] for name, scores in old["classes"].items()}
    worse: list[WorseClass] = [
        {"class": name, "rows": scores["support"], "old": before[folded(name)], "new": scores["f1"]}
        for name, scores in new["classes"].items()
        if scores["f1"] < before.get(folded(name), 0) - 1e-9
    ]
    return sorted(worse, key=lambda one: one["new"] - one["old"])
