"""From held-out scores to calibrated probabilities and a report."""

from collections.abc import Callable, Iterator

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.f1 import macro_f1
from zhtk.core.scores import Report
from zhtk.core.splits import folds
from zhtk.evaluation.outcomes import Evaluation, Outcomes, outcomes_of
from zhtk.models.base import Scores
from zhtk.models.calibration import MOST_NUMBERS, Calibration
from zhtk.models.predictions import Answers
from zhtk.training.dataset import Dataset, label_matrix

# Folds share training rows, and the model itself has more than any: rows are worth this much less than new ones.
_FOLD_DEPENDENCE = 1.8
_CHOOSING_PARTS = 5
_MOST_SHORTFALL = 0.015  # over all rows: the most that ceilings can add to the calibration error


class HeldOut:
    """The rows that a training run is scored on."""

    def __init__(self, data: Dataset, rows: Array, is_folded: bool) -> None:
        self._data, self._groups = data, data.groups[rows]
        self.ceilings = np.ones(len(rows))
        self._truths = [data.truths[row] or () for row in rows.tolist()]
        self._matrix = label_matrix(self._truths, data.class_names)
        repeats = np.unique(self._groups, return_counts=True)[1]  # which are all right or all wrong together
        self._dependence = float((repeats**2).sum() / len(rows)) * (_FOLD_DEPENDENCE if is_folded else 1)

    def calibration(self, scores: Scores) -> Calibration:
        at = np.flatnonzero(scores.known)
        if not len(at):
            return Calibration()
        return self._data.labelling.fit_calibration(scores.values[at], self._matrix.take_rows(at))

    def report(self, scores: Scores, calibration: Calibration) -> Report:
        evaluation = Evaluation.of(self._outcomes(scores, calibration))
        return evaluation.report(self._data.class_names, dependence=self._dependence)

    def _outcomes(self, scores: Scores, calibration: Calibration) -> Iterator[Outcomes]:
        labelling, step = self._data.labelling, max(MOST_NUMBERS // scores.values.shape[1], 1)
        for start in range(0, len(self._truths), step):
            part = slice(start, start + step)
            probabilities = labelling.probabilities(scores.values[part], calibration)
            answers = Answers(probabilities, scores.known[part], self.ceilings[part])
            yield outcomes_of(answers, self._truths[part], self._data.class_names, labelling)

    def best_scores(self, scores: Scores, calibration: Calibration) -> Array:
        step = max(MOST_NUMBERS // scores.values.shape[1], 1)
        parts = (scores.values[start : start + step] for start in range(0, len(scores.values), step))
        best = np.concatenate([self._data.labelling.probabilities(part, calibration).max(axis=1) for part in parts])
        return np.asarray(np.minimum(best, self.ceilings) * scores.known)

    def harmlessness(self, scores: Scores, calibration: Calibration) -> Callable[[Array], bool]:
        """A test of ceilings: the scores that they lower may fall only a little short of those rows' accuracy."""
        at = np.flatnonzero(scores.known)[:: 1 + scores.values.size // MOST_NUMBERS]
        probabilities = self._data.labelling.probabilities(scores.values[at], calibration)
        truth = self._matrix.take_rows(at).dense(0, scores.values.shape[1])
        best, is_right = probabilities.max(axis=1), truth[np.arange(len(at)), probabilities.argmax(axis=1)]

        def is_harmless(ceilings: Array) -> bool:
            shortfall = (is_right - ceilings[at])[ceilings[at] < best].sum() / len(at)
            return bool(shortfall <= _MOST_SHORTFALL)

        return is_harmless if len(at) else lambda _: False

    def choices(self, first: Scores, second: Scores, seed: int) -> Array:
        """For each row, whether the other rows prefer `second`. A row that chose its own method would flatter it."""
        count = len(self._data.class_names)
        true = np.full(len(self._truths), count)
        true[self._matrix.row_of_entry] = self._matrix.indices
        guesses = [np.where(scores.known, scores.values.argmax(axis=1), count + 1) for scores in (first, second)]
        part_of, prefers_second = folds(true, self._groups, _CHOOSING_PARTS, seed), np.zeros(len(true), bool)
        for part in np.unique(part_of):
            others = part_of != part
            one, other = (macro_f1(true[others], guess[others], None, count + 1) for guess in guesses)
            prefers_second[part_of == part] = other >= one
        return prefers_second
