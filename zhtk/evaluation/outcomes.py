"""Compares predictions with labels one batch at a time, and adds up the results into a report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.eval_report import OffTopicMetrics, Report
from zhtk.core.hierarchy import is_below
from zhtk.core.labels import LabelSet, spelling_key
from zhtk.evaluation import thresholds
from zhtk.evaluation.levels import branches_in, deepest_level, level_metrics, pair_at_level, pairs_by_level
from zhtk.evaluation.metrics import LabelPair, compute_metrics
from zhtk.evaluation.thresholds import ANSWER, NO_FLOOR
from zhtk.text.label_spellings import unify_label_spellings

TOP_K = 3  # the k of top-k accuracy
MULTILABEL_MIN_SCORE = 0.5  # a multi-label row gets its best class, and every other class with at least this score
_CONFIDENT_SCORE = 0.8  # the report says how many off-topic rows reach this score
_DEFAULT_KEPT_SHARE = 0.95  # the default threshold for off-topic metrics keeps this share of the ordinary rows


class Candidates(NamedTuple):
    """Lists every label that `predict` would give some rows, at any threshold.

    Each field has one item for each label. A row's labels are next to each other, with the best label first.
    """

    rows: Array  # the index of the row that each label is for
    names: list[str]
    scores: Array
    floors: Array  # a label is given at the thresholds above its floor, up to its score


@dataclass
class Outcomes:
    """Records how the predictions for one batch of rows compare with their labels."""

    pairs: list[LabelPair]  # for each row
    answers: Array | None  # of the type `ANSWER`; None if the scores are unknown
    calibration: Array | None  # for each predicted label, its probability and whether it is right
    in_top: list[bool] | None  # whether each row's label is among the three most likely; None if unknown
    is_multilabel: bool


def check_candidates(candidates: Candidates, truths: Sequence[LabelSet], off_topic: str | None) -> tuple[Array, Array]:
    """Compare the candidates with each row's true labels. Return the `answers` and `calibration` of `Outcomes`.

    With hierarchical labels, an answer is right if it agrees with the row's label at every level that the answer and
    the label share. A prediction of the `off_topic` class is not an answer.
    """
    rows, names, scores, floors = candidates
    pairs = list(zip(names, map(truths.__getitem__, rows.tolist()), strict=True))
    distinct = set(pairs)
    too_deep = {(name, truth) for name, truth in distinct if any(is_below(name, true) for true in truth)}
    right = {(name, truth) for name, truth in distinct if name in truth or any(is_below(true, name) for true in truth)}
    is_too_deep = np.array([pair in too_deep for pair in pairs], bool)
    is_right = np.array([pair in right for pair in pairs], bool)
    # A row that is labelled only to an upper level cannot show whether a class below has the right probability.
    calibration = np.column_stack([scores, is_right])[(floors == NO_FLOOR) & ~is_too_deep]

    rejections = {name for name in set(names) if off_topic and spelling_key(name) == spelling_key(off_topic)}
    is_answer = np.array([name not in rejections for name in names], bool)
    answers = np.zeros(int(is_answer.sum()), ANSWER)
    answers["score"] = scores[is_answer]
    answers["floor"] = floors[is_answer]
    answers["is_right"] = (is_right | is_too_deep)[is_answer]
    answers["is_first"] = (np.diff(rows[is_answer], prepend=-1) != 0) | (answers["floor"] != NO_FLOOR)
    return answers, calibration


@dataclass
class Evaluation:
    """Adds up the `Outcomes` of many batches, and makes the report."""

    pairs: Counter[LabelPair] = field(default_factory=Counter)  # this and the next four fields exclude off-topic rows
    answers: list[Array | None] = field(default_factory=list)
    calibration: list[Array | None] = field(default_factory=list)
    in_top: Counter[LabelSet] | None = field(default_factory=Counter)  # rows with their label in the top 3, by label
    is_multilabel: bool = False
    threshold: float | None = None  # at which the pairs were predicted
    off_topic: str | None = None  # the class of the rows that should be rejected
    off_topic_pairs: Counter[LabelPair] = field(default_factory=Counter)
    off_topic_answers: list[Array | None] = field(default_factory=list)

    @classmethod
    def from_outcomes(cls, batches: Iterable[Outcomes]) -> "Evaluation":
        """Return an evaluation with all these outcomes added."""
        total = cls()
        for outcomes in batches:
            total.add(outcomes)
        return total

    def add(self, outcomes: Outcomes) -> None:
        """Add the outcomes of a batch of ordinary rows."""
        self.pairs.update(outcomes.pairs)
        self.answers.append(outcomes.answers)
        self.calibration.append(outcomes.calibration)
        if self.in_top is None or outcomes.in_top is None:
            self.in_top = None
        else:
            self.in_top.update(true for true, _ in compress(outcomes.pairs, outcomes.in_top))
        self.is_multilabel |= outcomes.is_multilabel

    def add_off_topic(self, outcomes: Outcomes) -> None:
        """Add the outcomes of a batch of off-topic rows, which the model should reject."""
        self.off_topic_pairs.update(outcomes.pairs)
        self.off_topic_answers.append(outcomes.answers)

    @property
    def rejection_class(self) -> str | None:
        """Return the off-topic class if its rows count in the main metrics, or else None.

        Off-topic rows count only if there is a threshold. Otherwise no row is rejected, so they could never be right.
        """
        return None if self.threshold is None else self.off_topic

    def report(self, class_names: list[str] | None, precision: float | None = None, dependence: float = 1) -> Report:
        """Return the whole report.

        `class_names` are the model's classes, if they are known. With `precision`, the report includes a threshold
        that reaches that precision. `dependence` is the number of rows that count as one independent row.
        """
        pairs: Counter[LabelPair] = Counter()
        for pair, respelt in self._in_one_spelling(class_names or []).items():
            pairs[respelt] += self.pairs[pair] + self.off_topic_pairs[pair]
        branches = branches_in(pairs, class_names or [])
        levels = pairs_by_level(pairs, branches) if branches else [pairs]
        report = compute_metrics(levels[-1], dependence, self.rejection_class)
        report["labelled"] = self.pairs.total() + self.off_topic_pairs.total()
        if branches:
            report["levels"] = [level_metrics(level, dependence, self.rejection_class) for level in levels]
        if self.threshold is not None:
            report["threshold"] = self.threshold
        if self.is_multilabel:
            report["multilabel"] = True
        elif self.in_top is not None and branches.isdisjoint(report["classes"]):
            hits = sum(count for true, count in self.in_top.items() if branches.isdisjoint(true))
            rows = report["rows"] - (self.off_topic_pairs.total() if self.rejection_class else 0)
            report["top3_accuracy"] = hits / max(rows, 1)
        self._add_calibration_error(report)
        self._add_thresholds(report, precision)
        if class_names:
            expected = branches | {self.off_topic}
            report["unseen_labels"] = sorted(report["classes"].keys() - set(class_names) - expected)
            present = report["classes"].keys() | expected
            report["absent_classes"] = [name for name in class_names if name not in present]
        return report

    def scored_pairs(self, class_names: list[str] | None) -> dict[LabelPair, LabelPair]:
        """Map each pair in the main metrics to its scored form: with one spelling, and truncated to a level."""
        respelt = self._in_one_spelling(class_names or [])
        branches = branches_in(respelt.values(), class_names or [])
        level = deepest_level(respelt.values())
        cut = {pair: pair_at_level(spelt, branches, level) for pair, spelt in respelt.items()}
        return {pair: scored for pair, scored in cut.items() if scored}

    def _in_one_spelling(self, class_names: list[str]) -> dict[LabelPair, LabelPair]:
        """Map each counted pair to the same pair with one spelling per class. Batches may spell a class differently."""
        pairs = [*self.pairs, *self.off_topic_pairs] if self.rejection_class else list(self.pairs)
        respelt = unify_label_spellings([labels for pair in pairs for labels in pair], class_names)
        sides = zip(pairs, respelt[::2], respelt[1::2], strict=True)
        return {pair: (true or (), predicted) for pair, true, predicted in sides}

    def _add_calibration_error(self, report: Report) -> None:
        calibration = _concatenate_if_known(self.calibration)
        if calibration is None:
            return
        if self.is_multilabel:
            calibration = calibration[calibration[:, 0] >= MULTILABEL_MIN_SCORE]
        if len(calibration):
            report["calibration_error"] = thresholds.calibration_error(*calibration.T)

    def _add_thresholds(self, report: Report, precision: float | None) -> None:
        """Add `coverage` to the report, and also `at_precision` and `off_topic` where they apply."""
        answers = _concatenate_if_known(self.answers + self.off_topic_answers)
        rows = report["labelled"]
        if answers is None:
            if precision is not None:
                raise DataError("--precision needs each prediction's probability in 'score', as zhtk predict writes it")
            return
        min_threshold = MULTILABEL_MIN_SCORE if self.is_multilabel else 0
        extra_thresholds = [] if self.threshold is None else [self.threshold]
        if precision is not None:
            label_count = sum(len(true) * count for (true, _), count in self.pairs.items())
            report["at_precision"] = thresholds.threshold_for_precision(
                precision, answers, rows, label_count, min_threshold
            )
            if (precision_threshold := report["at_precision"]["threshold"]) is not None:
                extra_thresholds.append(precision_threshold)
        if self.off_topic_pairs:
            report["off_topic"] = self._off_topic_metrics(extra_thresholds[0] if extra_thresholds else None)
            extra_thresholds.append(report["off_topic"]["threshold"])
        report["coverage"] = thresholds.coverage(answers, rows, extra_thresholds, min_threshold)

    def _off_topic_metrics(self, threshold: float | None) -> OffTopicMetrics:
        """Return how many off-topic rows the threshold rejects, and how many ordinary rows it keeps."""
        ordinary = _concatenate_if_known(self.answers)
        off_topic = _concatenate_if_known(self.off_topic_answers)
        assert ordinary is not None and off_topic is not None
        rows = self.off_topic_pairs.total()
        if threshold is None:
            threshold = thresholds.threshold_keeping(_DEFAULT_KEPT_SHARE, ordinary, self.pairs.total())
        return {
            "rows": rows,
            "threshold": threshold,
            "rejected": (rows - thresholds.rows_answered(threshold, off_topic)) / rows,
            "kept": thresholds.rows_answered(threshold, ordinary) / self.pairs.total(),
            "sure": thresholds.rows_answered(_CONFIDENT_SCORE, off_topic) / rows,
        }


def _concatenate_if_known(arrays: list[Array | None]) -> Array | None:
    """Return the arrays as one array, or None if any of them is None."""
    present_arrays = [array for array in arrays if array is not None]
    return np.concatenate(present_arrays) if len(present_arrays) == len(arrays) else None
