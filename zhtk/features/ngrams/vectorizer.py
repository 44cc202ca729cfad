"""From rows to weighted n-gram vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from zhtk.core.arrays import Array, is_among, segment_sums, sort_and_count
from zhtk.core.errors import DataError
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, stack
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import Family, bucket_of, count, parts_of
from zhtk.features.ngrams.vocabulary import Vocabulary, learn_vocabulary
from zhtk.io.model_file.state import State
from zhtk.runtime.parallel import thread_map

TfidfWeighting = Literal["smooth", "sublinear", "zhang", "panda"]
Weighting = Literal[TfidfWeighting, "count", "binary"]
_UNIT_LENGTH = ("smooth", "sublinear")


@dataclass(unsafe_hash=True)
class Vectorizer:
    """Two are equal if they are set up alike, whatever they have learnt."""

    families: tuple[Family, ...]
    weighting: str
    min_df: int = 1
    most: int = 1 << 30
    select: tuple[str, int] | None = None  # the measure, and how many features to keep
    state: dict[str, Array] = field(default_factory=dict, compare=False)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.state["keys"])

    def fit(self, rows: Rows, classes: Array | None = None, for_model: bool = True) -> Vectors:
        """Learn the vocabulary and its weights, and return the rows' vectors."""
        self.vocabulary, counts, frequencies, totals = learn_vocabulary(
            rows, self.families, self.min_df, self.most, for_model
        )
        if self.weighting in _UNIT_LENGTH:
            idf = np.log((1 + len(rows)) / (1 + frequencies)) + 1
        else:
            idf = (
                np.log(len(rows) / frequencies)
                if self.weighting in get_args(TfidfWeighting)
                else np.ones(len(frequencies))
            )
        self.state = {"keys": self.vocabulary.keys, "idf": idf.astype(np.float32)}
        vectors = self._weigh(counts, totals)
        if not self.select:
            return vectors
        if classes is None or len(np.unique(classes[classes >= 0])) < 2:
            raise DataError("--select needs labelled rows of at least two classes")
        labelled = np.flatnonzero(classes >= 0)
        merit = _SELECTORS[self.select[0]](vectors.take(labelled), classes[labelled])
        kept = np.sort(np.argsort(-merit, kind="stable")[: self.select[1]])
        self.state = {name: values[kept] for name, values in self.state.items()}
        del self.vocabulary
        return self.transform(rows)

    def check_state(self, state: State) -> None:
        state.numbers("idf", state.keys(len(self.families)), least=0)

    def transform(self, rows: Rows) -> Vectors:
        def vectorize(part: Rows) -> Vectors:
            counts = count(part, self.families)
            return self._weigh(self.vocabulary.number(counts), segment_sums(counts.values, counts.indptr, np.float32))

        return Vectors.join(thread_map(vectorize, parts_of(rows)))

    def _weigh(self, counts: Sparse, totals: Array) -> Vectors:
        values = counts.values.astype(np.float32)
        if self.weighting == "sublinear":
            values = np.log(values) + 1
        elif self.weighting == "panda":
            values = np.log1p(values)
        elif self.weighting == "zhang":
            values = counts.scale_rows(1 / np.maximum(totals, 1)).values
        elif self.weighting == "binary":
            values = np.ones_like(values)
        weighted = counts._replace(values=values * self.state["idf"].take(counts.indices))
        return Vectors(weighted.normalised(2) if self.weighting in _UNIT_LENGTH else weighted, len(self.vocabulary))


def hashed(rows: Rows, families: Sequence[Family], buckets: int, kept: Array | None = None) -> Vectors:
    """Counts in a fixed number of buckets, at unit length. It needs no fitting, unless only some are `kept`."""
    counts = stack([count(part, families, buckets) for part in parts_of(rows)])
    if kept is not None:
        counts = counts.select(is_among(counts.indices, kept))
    return Vectors(
        Sparse(counts.indptr, counts.indices.astype(np.int32), counts.values.astype(np.float32)).normalised(2), buckets
    )


def shared_buckets(rows: Rows, families: Sequence[Family], buckets: int) -> Array:
    """Those that a model may have weights for. A weight in any other would show what one row held."""
    return np.unique(bucket_of(learn_vocabulary(rows, families, 1, 1 << 30)[0].keys.view(np.uint64), buckets)).view(
        np.int64
    )


def _class_sums(vectors: Vectors, classes: Array, values: Array) -> tuple[Array, Array, Array]:
    """Each feature and class that meet, and the sum of their values. A full table would not fit many classes."""
    rows = vectors.sparse
    width = int(classes.max()) + 1
    pairs = rows.indices.astype(np.int64) * width + np.repeat(classes, rows.lengths)
    distinct = sort_and_count(pairs.copy())[0]
    return *np.divmod(distinct, width), np.bincount(np.searchsorted(distinct, pairs), values)


def _chi_square(vectors: Vectors, classes: Array) -> Array:
    features, class_of, observed = _class_sums(vectors, classes, vectors.sparse.values)
    totals = np.bincount(features, observed, vectors.size)
    expected = totals[features] * np.bincount(classes)[class_of] / len(classes)
    return np.bincount(features, observed**2 / np.maximum(expected, 1e-30), vectors.size) - totals


def _mutual_information(vectors: Vectors, classes: Array) -> Array:
    """Between a feature's presence and the class, up to a constant and a factor."""

    def x_log_x(counts: Array) -> Array:
        return np.asarray(counts * np.log(np.maximum(counts, 1)))

    features, class_of, present = _class_sums(vectors, classes, np.ones(len(vectors.sparse.indices)))
    sizes = np.bincount(classes)[class_of]
    rows = np.bincount(features, present, vectors.size)
    within = np.bincount(features, x_log_x(present) + x_log_x(sizes - present) - x_log_x(sizes), vectors.size)
    return np.asarray(within - x_log_x(rows) - x_log_x(len(classes) - rows))


_SELECTORS = {"chi2": _chi_square, "mi": _mutual_information}


def tfidf_vectors(rows: Rows, families: tuple[Family, ...], min_df: int = 1, max_features: int = 1 << 30) -> Vectors:
    """Return sublinear TF-IDF vectors for comparing the rows with each other.

    The vocabulary is thrown away, so it may hold n-grams that a saved model must leave out.
    """
    return Vectorizer(families, "sublinear", min_df, max_features).fit(rows, for_model=False)
