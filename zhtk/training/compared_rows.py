"""Compares the out-of-fold predictions of two models on the same rows. `--model auto` and `--tune` both use it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.f1 import macro_f1_of_sets
from zhtk.evaluation.significance import Difference, ScoredRows, difference_of_means
from zhtk.models.base import Scores
from zhtk.models.calibration import Calibration
from zhtk.training.dataset import Dataset
from zhtk.training.trials import Split, scored_rows


def predictions_of(scores: Scores, data: Dataset, calibration: Calibration) -> Array:
    """Return a class for each row or, if rows can have several labels, flags as rows × classes."""
    logits, has_known_features = scores
    if data.labelling.is_single_label:
        return np.asarray(np.where(has_known_features, logits.argmax(axis=1), logits.shape[1]))
    probabilities = data.labelling.probabilities(logits, calibration)
    return np.asarray(data.labelling.predicted_classes(probabilities) & has_known_features[:, None])


@dataclass(frozen=True)
class ComparedRows:
    """Holds the training rows that cross-validation scores. Its methods take the arrays of `predictions_of`."""

    data: Dataset
    rows: Array  # positions in `data`
    folds: Array  # the fold of each of those rows

    @classmethod
    def from_splits(cls, data: Dataset, splits: Sequence[Split]) -> "ComparedRows":
        folds = np.repeat(range(len(splits)), [split.scored.sum() for split in splits])
        return cls(data, scored_rows(splits), folds)

    def where(self, is_kept: Array) -> "ComparedRows":
        """Return only the rows for which `is_kept` is true."""
        return replace(self, rows=self.rows[is_kept], folds=self.folds[is_kept])

    def macro_f1(self, predictions: Array) -> float:
        if self.data.labelling.is_single_label:
            return self._single_label_rows().macro_f1(predictions[None])
        return macro_f1_of_sets(self._true_label_matrix(), predictions)

    def compare(self, predictions: Array, baseline: Array) -> Difference:
        """Return the gain in macro-F1 over the baseline, with the p-value of a paired test.

        For multi-label rows, the test is on the share of rows with every label right. The gain is then the smaller of
        the gains in that share and in macro-F1.
        """
        if self.data.labelling.is_single_label:
            return self._single_label_rows().compare(predictions[None], baseline[None])
        true = self._true_label_matrix()
        is_right, baseline_is_right = (predictions == true).all(axis=1), (baseline == true).all(axis=1)
        difference = difference_of_means(is_right.astype(float) - baseline_is_right, self.data.groups[self.rows])
        return difference._replace(delta=min(difference.delta, self.macro_f1(predictions) - self.macro_f1(baseline)))

    def _true_label_matrix(self) -> Array:
        assert self.data.soft_labels
        return np.asarray(self.data.soft_labels.take_rows(self.rows).dense_columns(0, len(self.data.labels)) > 0)

    def _single_label_rows(self) -> ScoredRows:
        return ScoredRows(self.data.classes[self.rows], self.data.groups[self.rows], self.folds, len(self.data.labels))
