"""What the labels are: one a row, or several. All that differs between the two is here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from zhtk.core.arrays import Array, sigmoid, softmax
from zhtk.core.errors import DataError
from zhtk.core.scores import DECIMALS
from zhtk.core.sparse import Sparse
from zhtk.models.calibration import MOST_NUMBERS, Calibration, fit_sigmoid, fit_softmax, gaps_to_best


class Labelling(ABC):
    name: ClassVar[str]  # in the model file
    is_exclusive: ClassVar[bool]  # whether the classes compete for a row (softmax), or each stands alone (sigmoid)

    @abstractmethod
    def probabilities(self, scores: Array, calibration: Calibration) -> Array: ...

    @abstractmethod
    def fit_calibration(self, scores: Array, truth: Sparse) -> Calibration:
        """From held-out scores, and each row's true classes among the model's."""

    @abstractmethod
    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        """Rows × classes: which are predicted."""

    @abstractmethod
    def margins(self, probabilities: Array) -> Array:
        """How near each row is to another prediction."""

    @abstractmethod
    def log_odds(self, scores: Array) -> Array:
        """Each class against its alternative, linearly in the scores."""

    def require_one_label(self, what: str, advice: str = "") -> None:
        if not self.is_exclusive:
            raise DataError(f"these rows are multi-label, and {what} needs one label a row{advice}")


@dataclass(frozen=True)
class OneLabel(Labelling):
    name = "one"
    is_exclusive = True

    def probabilities(self, scores: Array, calibration: Calibration) -> Array:
        return softmax(-((gaps_to_best(scores) * calibration.sharpness) ** calibration.power))

    def fit_calibration(self, scores: Array, truth: Sparse) -> Calibration:
        classes = np.full(len(scores), -1)
        classes[truth.row_of_entry] = truth.indices
        return fit_softmax(scores, classes)

    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        is_chosen = _only_the_best(probabilities)
        if threshold:
            is_chosen[probabilities.max(axis=1).round(DECIMALS) < threshold] = False
        return is_chosen

    def margins(self, probabilities: Array) -> Array:
        second, best = np.partition(probabilities, -2, axis=1)[:, -2:].T
        return np.asarray(best - second)

    def log_odds(self, scores: Array) -> Array:
        count = scores.shape[1]
        return np.asarray((scores - scores.mean(axis=1, keepdims=True)) * count / (count - 1))


@dataclass(frozen=True)
class AnyLabels(Labelling):
    """Several labels a row, or none."""

    name = "any"
    is_exclusive = False

    def probabilities(self, scores: Array, calibration: Calibration) -> Array:
        return sigmoid(scores.astype(np.float64) * calibration.sharpness + calibration.offset)

    def fit_calibration(self, scores: Array, truth: Sparse) -> Calibration:
        sample = np.arange(0, len(scores), 1 + scores.size // MOST_NUMBERS)
        return fit_sigmoid(scores[sample], truth.take_rows(sample).dense(0, scores.shape[1]))

    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        return probabilities >= 0.5 if threshold is None else np.asarray(probabilities.round(DECIMALS) >= threshold)

    def margins(self, probabilities: Array) -> Array:
        return np.asarray(np.abs(2 * probabilities - 1).min(axis=1))

    def log_odds(self, scores: Array) -> Array:
        return scores


@dataclass(frozen=True)
class SeveralLabels(AnyLabels):
    """Every training row had a label, so the best class is always predicted."""

    name = "several"

    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        is_chosen = super().choose(probabilities, threshold)
        return is_chosen | _only_the_best(probabilities) if threshold is None else is_chosen


LABELLINGS = {labelling.name: labelling for labelling in (OneLabel(), SeveralLabels(), AnyLabels())}


def labelling_for(set_sizes: set[int]) -> Labelling:
    """From how many labels the rows have."""
    return AnyLabels() if 0 in set_sizes else OneLabel() if set_sizes <= {1} else SeveralLabels()


def _only_the_best(probabilities: Array) -> Array:
    is_best = np.zeros(probabilities.shape, bool)
    is_best[np.arange(len(is_best)), probabilities.argmax(axis=1)] = True
    return is_best
