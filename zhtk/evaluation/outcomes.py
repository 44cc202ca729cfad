"""Scoring predictions against labels, a part at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.errors import DataError
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import LabelSet, natural_order
from zhtk.core.scores import Report
from zhtk.evaluation import thresholds
from zhtk.evaluation.levels import branches_in, by_level, level_scores
from zhtk.evaluation.metrics import Pair, score
from zhtk.io.spellings import one_spelling
from zhtk.models.labelling import DECIMALS, Labelling
from zhtk.models.predictions import Answers

TOP = 3


@dataclass
class Outcomes:
    """How the predictions for some rows turned out."""

    pairs: list[Pair]  # for each row
    answers: Array | None  # for each predicted label, its probability and whether it is right; None if unknown
    in_top: int | None  # rows with their label among the three likeliest; None if unknown
    is_multilabel: bool


def outcomes_of(given: Answers, truths: Sequence[LabelSet], names: list[str], labelling: Labelling) -> Outcomes:
    probabilities, known, _ = given
    is_chosen = labelling.choose(probabilities) & known[:, None]
    in_order = np.array(sorted(range(len(names)), key=lambda at: natural_order(names[at])))
    rows, classes = np.nonzero(is_chosen[:, in_order])
    classes = in_order[classes]
    chosen = list(map(names.__getitem__, classes.tolist()))
    spans = zip(pairwise(offsets(is_chosen.sum(axis=1)).tolist()), known.tolist(), strict=True)
    guesses = [tuple(chosen[start:end]) if is_known else None for (start, end), is_known in spans]
    is_right = [name in truths[row] for row, name in zip(rows.tolist(), chosen, strict=True)]
    answers = np.column_stack([given.scores[rows, classes].round(DECIMALS), is_right])
    if branches := ancestors(names).difference(names):  # a row labelled with one cannot tell right from wrong below it
        answers = answers[np.array([branches.isdisjoint(truths[row]) for row in rows.tolist()], bool)]
    in_top = _count_in_top(probabilities, known, truths, names) if labelling.is_exclusive else None
    return Outcomes(list(zip(truths, guesses, strict=True)), answers, in_top, not labelling.is_exclusive)


def _count_in_top(probabilities: Array, known: Array, truths: Sequence[LabelSet], names: list[str]) -> int:
    number: dict[LabelSet, int] = {(name,): at for at, name in enumerate(names)}
    true = np.array([number.get(truth, -1) for truth in truths], np.int64)
    own = probabilities[np.arange(len(true)), true][:, None]
    # Ties go to the earlier class, as they do in `top`.
    is_ahead = (probabilities > own) | ((probabilities == own) & (np.arange(len(names)) < true[:, None]))
    return int((known & (true >= 0) & (is_ahead.sum(axis=1) < TOP)).sum())


@dataclass
class Evaluation:
    """The sum of many outcomes."""

    pairs: Counter[Pair] = field(default_factory=Counter)
    answers: list[Array | None] = field(default_factory=list)
    in_top: list[int | None] = field(default_factory=list)
    is_multilabel: bool = False
    stray_rows: int = 0  # off-topic ones among the pairs, which have no part in `answers` and `in_top`

    @classmethod
    def of(cls, parts: Iterable[Outcomes]) -> "Evaluation":
        total = cls()
        for part in parts:
            total.add(part)
        return total

    def add(self, outcomes: Outcomes) -> None:
        self.pairs.update(outcomes.pairs)
        self.answers.append(outcomes.answers)
        self.in_top.append(outcomes.in_top)
        self.is_multilabel |= outcomes.is_multilabel

    def report(
        self,
        class_names: list[str] | None,
        precision: float | None = None,
        dependence: float = 1,
        strays: Array | None = None,
    ) -> Report:
        """`class_names` are the model's, if it is known. For `dependence`, see `score`.

        `strays` are the scores of answers to off-topic rows, which count against a threshold's precision.
        """
        pairs = self._pairs_in_one_spelling(class_names or [])
        branches = branches_in(pairs, class_names or [])
        levels = by_level(pairs, branches) if branches else [pairs]
        report = score(levels[-1], dependence)
        if branches:
            report["levels"] = [level_scores(level, dependence) for level in levels]
        rows = report["rows"] - self.stray_rows
        if self.is_multilabel:
            report["multilabel"] = True
        elif None not in self.in_top:
            report["top3_accuracy"] = sum(filter(None, self.in_top)) / max(rows, 1)
        known = [part for part in self.answers if part is not None]
        if len(known) == len(self.answers):
            self._add_thresholds(
                report, rows, np.concatenate(known), precision, np.zeros(0) if strays is None else strays
            )
        elif precision is not None:
            raise DataError("--precision needs each prediction's probability in 'score', as zhtk predict writes it")
        if class_names:
            report["unseen_labels"] = sorted(report["classes"].keys() - set(class_names) - branches)
            report["absent_classes"] = [name for name in class_names if name not in report["classes"]]
        return report

    def _pairs_in_one_spelling(self, known: list[str]) -> Counter[Pair]:
        """Each part has settled on spellings of its own."""
        respelt = one_spelling([labels for pair in self.pairs for labels in pair], known)
        pairs: Counter[Pair] = Counter()
        for true, guess, count in zip(respelt[::2], respelt[1::2], self.pairs.values(), strict=True):
            pairs[true or (), guess] += count
        return pairs

    def _add_thresholds(
        self, report: Report, rows: int, answers: Array, precision: float | None, strays: Array
    ) -> None:
        if self.is_multilabel:  # below a half, only each row's best class is there to see
            answers = answers[answers[:, 0] >= 0.5]
        scores, is_right = answers.T
        if len(scores):
            report["calibration_error"] = thresholds.calibration_error(scores, is_right)
        if not self.is_multilabel:
            report["coverage"] = thresholds.coverage(scores, is_right, max(rows, len(scores)))
        if precision is not None:
            labels = sum(one["support"] for one in report["classes"].values()) - self.stray_rows
            scores, is_right = np.append(scores, strays), np.append(is_right, np.zeros(len(strays)))
            report["at_precision"] = thresholds.threshold_for(precision, scores, is_right, labels)
