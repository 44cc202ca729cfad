"""Kinds that read vectors: the stream's `vector`, or else TF-IDF of their own."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, nest, unnest
from zhtk.core.errors import DataError
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import contiguous
from zhtk.features.ngrams.vectorizer import Vectorizer, Weighting
from zhtk.io.model_file.state import State, check_model_size
from zhtk.models.base import Examples, Kind, Scores, Terms
from zhtk.models.classical.ngram_table import most_features
from zhtk.runtime.interrupts import interruptibly
from zhtk.runtime.notes import progress

WEIGHTING_HELP = "as in vectorize. These four apply when the rows bring no vector"
MIN_DF_HELP = "keep n-grams of at least this many rows"
ABSENT = -1e4  # the score of a class with no training row


@dataclass
class VectorSettings(Settings):
    char_ngrams: int = option(
        2, "longest run of characters (or words, in spaced text); 0 for none", most=6, tried=(1, 3)
    )
    word_ngrams: int = option(1, "longest run of tokens, where the rows have them", most=3, tried=(0, 2))
    min_df: int = option(1, MIN_DF_HELP, least=1)
    weighting: Weighting = option("sublinear", WEIGHTING_HELP, tried=("sublinear", "smooth"))


@dataclass
class BalancedSettings(VectorSettings):
    balance: float = option(
        0.5, "weight of small classes: 0 leaves them, 1 makes all classes equal", most=1, tried=(0, 1)
    )


class VectorKind(Kind):
    settings: VectorSettings
    reads = ("text", "tokens", "vector")

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        raise NotImplementedError

    def score_vectors(self, vectors: Vectors) -> Array:
        raise NotImplementedError

    def check_size(self, size: int, class_count: int) -> None:
        """Refuse, before fitting, weights that are known to be too many for a model file."""

    def new_vectorizer(self, class_count: int) -> Vectorizer:
        settings = self.settings
        families = contiguous("unit", settings.char_ngrams) + contiguous("word", settings.word_ngrams)
        if not families:
            raise DataError("char_ngrams and word_ngrams are both 0, which leaves no features")
        return Vectorizer(tuple(families), settings.weighting, settings.min_df, most_features(class_count) // 2)

    @cached_property
    def vectorizer(self) -> Vectorizer | None:
        state = unnest("vectorizer", self.state)
        return replace(self.new_vectorizer(2), state=state) if state else None

    @property
    def feature_count(self) -> int:
        return int(self.state["size"][0])

    def fit(self, examples: Examples) -> None:
        vectors = examples.rows.vectors
        if vectors is None:
            vectorizer = self.new_vectorizer(examples.class_count)
            vectors = vectorizer.fit(examples.rows)
            self.state |= nest("vectorizer", vectorizer.state)
        self.check_size(vectors.size, examples.class_count)
        self.state["size"] = np.array([vectors.size])
        progress("fitting")
        self.fit_vectors(vectors, examples)

    def check_state(self, state: State, class_count: int) -> None:
        size = state.count("size")
        if "vectorizer" in state:
            self.new_vectorizer(class_count).check_state(state.part("vectorizer"))
            state.numbers("vectorizer.idf", size)
        self.check_weights(state, size, class_count)

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        raise NotImplementedError

    def vectors_of(self, rows: Rows) -> Vectors:
        vectors = self.vectorizer.transform(rows) if self.vectorizer else rows.vectors
        if vectors is None or vectors.size != self.feature_count:
            raise DataError(f"this model needs a 'vector' of size {self.feature_count:,} in each row")
        return vectors

    def scores(self, rows: Rows) -> Scores:
        vectors = self.vectors_of(rows)
        return Scores(self.score_vectors(vectors), vectors.known)

    def require_counts(self, vectors: Vectors) -> None:
        if (vectors.sparse.values < 0).any():
            raise DataError(
                f"{self.kind} needs counts or TF-IDF, and these vectors have negative values. Use lr or svm"
            )


class LinearKind(VectorKind):
    """Predicts with one product, so it needs no library but NumPy."""

    def check_size(self, size: int, class_count: int) -> None:
        what = f"the weights of {size:,} features for {class_count:,} classes"
        check_model_size(4 * size * class_count, what, "Use fewer features or buckets, or use --model linear")

    def keep(self, table: Array, bias: Array, present: Array, class_count: int, scale: float = 1) -> None:
        """Store features × classes weights, of the classes that are `present`."""
        self.state["table"] = np.zeros((len(table), class_count), np.float32)
        self.state["table"][:, present if len(present) < class_count else slice(None)] = table * np.float32(scale)
        self.state["bias"] = np.full(class_count, ABSENT, np.float32)
        self.state["bias"][present] = bias * scale

    def keep_estimator(self, estimator: Any, class_count: int, scale: float = 1) -> None:
        table, bias = estimator.coef_.T, estimator.intercept_
        if len(estimator.classes_) == 2:  # scikit-learn keeps only the second class's margin
            table, bias = np.hstack([-table, table]) / 2, np.concatenate([-bias, bias]) / 2
        self.keep(table, bias, estimator.classes_, class_count, scale)

    def score_vectors(self, vectors: Vectors) -> Array:
        return np.asarray(self.as_weighed(vectors).times(self.state["table"]) + self.state["bias"])

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        state.numbers("table", size, class_count)
        state.numbers("bias", class_count)

    def as_weighed(self, vectors: Vectors) -> Vectors:
        """The vectors in the form that the table multiplies."""
        return vectors

    def terms(self, rows: Rows) -> Terms | None:
        ngrams = (self.vectorizer.families, self.vectorizer.vocabulary) if self.vectorizer else None
        return Terms(self.as_weighed(self.vectors_of(rows)).sparse, self.state["table"].__getitem__, ngrams)


def fitted(make: Callable[[], Any], vectors: Vectors, examples: Examples, weights: Array | None = None) -> Any:
    """A scikit-learn estimator, fitted. `weights` are by class."""
    import warnings

    estimator = make()
    if len(np.unique(examples.classes)) < 2:
        raise DataError("the training rows hold only one class")
    by_row = None if weights is None else weights[examples.classes]
    # Its warnings advise on settings that zhtk's users do not see.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return interruptibly(lambda: estimator.fit(vectors.matrix, examples.classes, sample_weight=by_row))
