"""Any kind as a scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from zhtk.arrays import Array
from zhtk.errors import UsageError
from zhtk.experiment.training import train
from zhtk.features.sparse import Sparse
from zhtk.features.vectors import Vectors
from zhtk.io.records import as_records
from zhtk.labels import label_key
from zhtk.models import DEFAULT_KIND
from zhtk.models.calibration import likely_labels
from zhtk.models.model import ROWS_AT_ONCE
from zhtk.rows import Record


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Takes the arguments of `zhtk.train`. `X` is texts, records or a matrix; `y` is labels or an indicator matrix.

    The trained `zhtk.Model` is `model_`. As scikit-learn expects, `predict` always answers.
    """

    def __init__(
        self,
        model: str = DEFAULT_KIND,
        *,
        steps: str | None = None,
        settings: Mapping[str, Any] | None = None,
        holdout: float | None = None,
        seed: int = 0,
        device: str = "auto",
    ) -> None:
        self.model, self.steps, self.settings = model, steps, settings
        self.holdout, self.seed, self.device = holdout, seed, device

    def fit(self, X: Any, y: Any) -> Self:
        records, y = _records(X), np.asarray(y.toarray() if issparse(y) else y)
        check_consistent_length(records, y)
        self._takes_sets = y.ndim == 2 and y.shape[1] > 1
        self.classes_ = np.arange(y.shape[1]) if self._takes_sets else np.unique(y)
        labels = [np.flatnonzero(row).tolist() for row in y] if self._takes_sets else y.ravel().tolist()
        keys = list(map(label_key, self.classes_.tolist()))
        if None in keys or len(set(keys)) < len(keys):
            raise UsageError("y has blank labels, or labels that differ only in white space or as 7 and 7.0 do")
        labelled = [record | {"label": label} for record, label in zip(records, labels, strict=True)]
        self.model_ = train(labelled, **self.get_params())
        number = {key: at for at, key in enumerate(keys)}
        self._columns = [number[name] for name in self.model_.class_names]
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        records = _records(X)
        found = np.zeros((len(records), len(self.classes_)))
        for start in range(0, len(records), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            found[part, self._columns] = self.model_.probabilities(records[part])[0]
        return found

    def predict(self, X: Any) -> Array:
        chances = self.predict_proba(X)
        return np.asarray(likely_labels(chances).astype(int) if self._takes_sets else self.classes_[chances.argmax(1)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.classifier_tags.multi_label = True
        return tags


def _records(X: Any) -> list[Record]:
    if issparse(X):
        vectors = Vectors(Sparse.from_scipy(X), X.shape[1])
    elif isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "fiub":
        vectors = Vectors(X, X.shape[1])
    else:
        return as_records(X)
    return [{"vector": vector} for vector in vectors.to_fields()]
