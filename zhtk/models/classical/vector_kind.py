"""Holds the base classes of the kinds that read vectors: the rows' `vector` field, or else TF-IDF of the texts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, add_prefix, select_prefix
from zhtk.core.errors import DataError
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import contiguous_families
from zhtk.features.ngrams.vectorizer import Vectorizer, Weighting
from zhtk.io.model_file.state import State, check_model_size
from zhtk.models.base import Examples, Kind, LinearTerms, Scores
from zhtk.models.classical.ngram_table import max_feature_count
from zhtk.runtime.interrupts import run_interruptibly
from zhtk.runtime.notes import progress

WEIGHTING_HELP = "as in vectorize. Like the n-gram parameters and min_df, it is unused if the rows have a vector"
MIN_DF_HELP = "keep n-grams of at least this many rows"
ABSENT_LOGIT = -1e4  # for a class with no training row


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
    """Turns rows into vectors. A subclass writes `fit_vectors`, `score_vectors` and `check_weights`."""

    settings: VectorSettings
    input_fields = ("text", "tokens", "vector")

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        """Learn from one vector for each row of `examples`, and put the result in `state`."""
        raise NotImplementedError

    def score_vectors(self, vectors: Vectors) -> Array:
        """Return the logits, rows × classes."""
        raise NotImplementedError

    def check_size(self, feature_count: int, class_count: int) -> None:
        """Raise an error before fitting if the weights would be too large for a model file."""

    def new_vectorizer(self, class_count: int) -> Vectorizer:
        settings = self.settings
        families = contiguous_families("unit", settings.char_ngrams) + contiguous_families("word", settings.word_ngrams)
        if not families:
            raise DataError("char_ngrams and word_ngrams are both 0, which leaves no features")
        return Vectorizer(tuple(families), settings.weighting, settings.min_df, max_feature_count(class_count) // 2)

    @cached_property
    def vectorizer(self) -> Vectorizer | None:
        """Return the fitted vectorizer, or None if the model was trained on the rows' own vectors."""
        state = select_prefix("vectorizer", self.state)
        return replace(self.new_vectorizer(2), state=state) if state else None

    @property
    def feature_count(self) -> int:
        return int(self.state["size"][0])

    def fit(self, examples: Examples) -> None:
        vectors = examples.rows.vectors
        if vectors is None:
            vectorizer = self.new_vectorizer(examples.class_count)
            vectors = vectorizer.fit(examples.rows)
            self.state |= add_prefix("vectorizer", vectorizer.state)
        self.check_size(vectors.size, examples.class_count)
        self.state["size"] = np.array([vectors.size])
        progress("fitting")
        self.fit_vectors(vectors, examples)

    def check_state(self, state: State, class_count: int) -> None:
        feature_count = state.count("size")
        if "vectorizer" in state:
            self.new_vectorizer(class_count).check_state(state.with_prefix("vectorizer"))
            state.numbers("vectorizer.idf", feature_count)
        self.check_weights(state, feature_count, class_count)

    def check_weights(self, state: State, feature_count: int, class_count: int) -> None:
        """Check the shapes of the arrays that `fit_vectors` stores, when they come from a file."""
        raise NotImplementedError

    def vectors_of(self, rows: Rows) -> Vectors:
        """Return the vectors that the model scores for these rows."""
        vectors = self.vectorizer.transform(rows) if self.vectorizer else rows.vectors
        if vectors is None or vectors.size != self.feature_count:
            raise DataError(f"this model needs a 'vector' of size {self.feature_count:,} in each row")
        return vectors

    def scores(self, rows: Rows) -> Scores:
        vectors = self.vectors_of(rows)
        return Scores(self.score_vectors(vectors), vectors.is_nonzero)

    def require_counts(self, vectors: Vectors) -> None:
        """Raise an error if the vectors have negative values."""
        if (vectors.sparse.values < 0).any():
            raise DataError(
                f"{self.kind} needs counts or TF-IDF, and these vectors have negative values. Use lr or svm"
            )


class LinearKind(VectorKind):
    """Is the base of the kinds whose logits are `vectors @ table + bias`. They predict with NumPy alone."""

    def check_size(self, feature_count: int, class_count: int) -> None:
        description = f"the weights of {feature_count:,} features for {class_count:,} classes"
        check_model_size(
            4 * feature_count * class_count, description, "Use fewer features or buckets, or use --model linear"
        )

    def store_weights(
        self, table: Array, bias: Array, fitted_classes: Array, class_count: int, scale: float = 1
    ) -> None:
        """Put the weights and the bias in the state, multiplied by `scale`.

        `table` has one column for each of `fitted_classes`. Any other class had no training row, and is never
        predicted.
        """
        self.state["table"] = np.zeros((len(table), class_count), np.float32)
        columns = fitted_classes if len(fitted_classes) < class_count else slice(None)  # a slice is quicker
        self.state["table"][:, columns] = table * np.float32(scale)
        self.state["bias"] = np.full(class_count, ABSENT_LOGIT, np.float32)
        self.state["bias"][fitted_classes] = bias * scale

    def store_estimator(self, estimator: Any, class_count: int, scale: float = 1) -> None:
        """Put the weights of a fitted linear scikit-learn estimator in the state."""
        table, bias = estimator.coef_.T, estimator.intercept_
        if len(estimator.classes_) == 2:  # scikit-learn keeps only the second class's margin
            table, bias = np.hstack([-table, table]) / 2, np.concatenate([-bias, bias]) / 2
        self.store_weights(table, bias, estimator.classes_, class_count, scale)

    def score_vectors(self, vectors: Vectors) -> Array:
        return np.asarray(self.model_input(vectors).matmul(self.state["table"]) + self.state["bias"])

    def check_weights(self, state: State, feature_count: int, class_count: int) -> None:
        state.numbers("table", feature_count, class_count)
        state.numbers("bias", class_count)

    def model_input(self, vectors: Vectors) -> Vectors:
        """Return the vectors in the form that the table multiplies. Some kinds make them binary."""
        return vectors

    def linear_terms(self, rows: Rows) -> LinearTerms | None:
        ngrams = (self.vectorizer.families, self.vectorizer.vocabulary) if self.vectorizer else None
        return LinearTerms(self.model_input(self.vectors_of(rows)).sparse, self.state["table"].__getitem__, ngrams)


def fit_estimator(estimator: Any, vectors: Vectors, examples: Examples, class_weights: Array | None = None) -> Any:
    """Fit a scikit-learn estimator so that Ctrl-C can stop it, and return it."""
    import warnings

    if len(np.unique(examples.classes)) < 2:
        raise DataError("the training rows hold only one class")
    row_weights = None if class_weights is None else class_weights[examples.classes]
    # scikit-learn's warnings are about parameters that zhtk's users cannot set.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return run_interruptibly(lambda: estimator.fit(vectors.matrix, examples.classes, sample_weight=row_weights))
