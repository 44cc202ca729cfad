"""Implements `sgnb`: Puurula's sparse generative naive Bayes, which Panda uses.

There are three levels of model: a background for all rows, one for each class, and optionally one for each
training row (a "document", or "kernel"). Each is smoothed with the level above, so it differs from that level
only for the terms that it contains. An inverted index keeps just those log ratios, and each level costs one
sparse product.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from zhtk.core.arrays import Array, offsets, segment_sums
from zhtk.core.options import option
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.vectorizer import Weighting
from zhtk.io.model_file.state import State
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import ABSENT_LOGIT, WEIGHTING_HELP, VectorKind, VectorSettings
from zhtk.runtime.parallel import thread_map

_PRIOR_POWER = 0.5  # class priors are raised to this power, which favours small classes
_IDF_LIFT = 20  # added inside the logarithm of IDF, which flattens it
_DISCOUNT = 0.5  # power-law discounting: a document's count n is reduced by d * n**d
_DOCUMENT_SMOOTHING = 0.01  # Dirichlet smoothing of a document's model, for each feature
_NUMBERS_AT_ONCE = 1 << 21  # limits the size of a matrix of rows × documents in prediction


@dataclass
class SparseGenerativeSettings(VectorSettings):
    generation: Literal["early", "later"] = option(
        "later", "early (2012) has TF-IDF and no kernels; later (2013) the reverse", tried=("early", "later")
    )
    kernels: bool = option(True, "with generation=later, also mix in a model of each training row")
    weighting: Weighting = option("count", WEIGHTING_HELP)


class SparseGenerative(VectorKind):
    """Scores a row by its likelihood under each class's smoothed multinomial model."""

    settings: SparseGenerativeSettings

    @property
    def _is_early(self) -> bool:
        return bool(self.settings.generation == "early")

    def _term_weights(self, vectors: Vectors) -> Sparse:
        """Return the counts as they are or, in the early generation, as length-normalised TF-IDF."""
        rows = vectors.sparse
        if not self._is_early:
            return rows
        sqrt_lengths = np.repeat(np.sqrt(rows.lengths), rows.lengths)
        term_frequencies = np.log1p(rows.values / sqrt_lengths) / sqrt_lengths
        return rows._replace(values=term_frequencies * self.state["idf"][rows.indices])

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        self.require_counts(vectors)
        order = np.argsort(examples.classes, kind="stable")
        vectors, classes = vectors.take(order), examples.classes[order]
        feature_count = vectors.size
        has_kernels = self.settings.kernels and not self._is_early
        if self._is_early:
            frequencies = np.maximum(np.bincount(vectors.sparse.indices, minlength=feature_count), 1)
            self.state["idf"] = np.log(_IDF_LIFT + len(vectors) / frequencies)
        rows = self._term_weights(vectors)
        starts = offsets(np.bincount(classes, minlength=examples.class_count))
        membership = Sparse(starts, np.arange(len(classes)), np.ones(len(classes))).to_scipy(len(classes))
        summed_rows = rows.normalised(1) if has_kernels else rows
        class_counts = Sparse.from_scipy(membership @ summed_rows.to_scipy(feature_count))
        # A term's probability in a class is `background + class_part`. The numbers are the weights of that mixture.
        background = np.full(feature_count, 0.5 / feature_count)
        if self._is_early:
            term_totals = np.bincount(class_counts.indices, class_counts.values, feature_count)
            background += 0.05 * term_totals / class_counts.values.sum()
            class_part = 0.45 * class_counts._replace(values=class_counts.values**1.2).normalised(1).values
        else:
            class_part = 0.5 * class_counts.normalised(1).values
        # Every class shares the background's likelihood, so it drops out of the softmax.
        ratios = class_counts._replace(values=np.log1p(class_part / background[class_counts.indices]))
        self.state |= ratios.transposed(feature_count).to_state("classes")
        sizes = np.diff(starts)
        self.state["prior"] = np.where(
            sizes > 0, _PRIOR_POWER * np.log(examples.class_sizes / len(classes)), ABSENT_LOGIT
        )
        if has_kernels:
            # Sorted indices let SciPy look entries up by binary search.
            class_table = class_counts._replace(values=class_part).to_scipy(feature_count).sorted_indices()
            in_own_class = np.ravel(class_table[np.repeat(classes, rows.lengths), rows.indices])
            self._fit_documents(rows, in_own_class + background[rows.indices], feature_count)
            self.state["starts"] = starts

    def _fit_documents(self, rows: Sparse, class_probabilities: Array, feature_count: int) -> None:
        """Store a model of each training row, smoothed with the model of its class.

        `class_probabilities` holds, for each entry of `rows`, that term's probability in the row's class.
        """
        discounted = rows._replace(values=np.maximum(rows.values - _DISCOUNT * rows.values**_DISCOUNT, 0))
        totals = segment_sums(rows.values, rows.indptr) + _DOCUMENT_SMOOTHING * feature_count
        back_off = 1 - segment_sums(discounted.values, rows.indptr) / totals
        document_part = discounted.scale_rows(1 / (totals * back_off)).values
        self.state |= (
            rows._replace(values=np.log1p(document_part / class_probabilities))
            .transposed(feature_count)
            .to_state("documents")
        )
        self.state["back_off"] = np.log(back_off).astype(np.float32)

    def check_weights(self, state: State, feature_count: int, class_count: int) -> None:
        state.numbers("prior", class_count)
        state.matrix("classes", feature_count, class_count)
        if self._is_early:
            state.numbers("idf", feature_count)
        elif self.settings.kernels or "back_off" in state:
            documents = len(state.numbers("back_off", None))
            state.matrix("documents", feature_count, documents)
            state.bounds("starts", class_count, documents)

    @cached_property
    def _indexes(self) -> dict[str, Any]:
        """Return the inverted indexes by name, as SciPy matrices of features × classes and features × documents."""
        sizes = {"classes": len(self.state["prior"]), "documents": len(self.state.get("back_off", ()))}
        return {name: Sparse.from_state(self.state, name).to_scipy(size) for name, size in sizes.items() if size}

    def score_vectors(self, vectors: Vectors) -> Array:
        queries = self._term_weights(vectors).to_scipy(vectors.size)
        scores = (queries @ self._indexes["classes"]).toarray() + self.state["prior"]
        if "documents" in self._indexes:
            rows_at_once = max(_NUMBERS_AT_ONCE // len(self.state["back_off"]), 1)
            batches = [queries[start : start + rows_at_once] for start in range(0, len(vectors), rows_at_once)]
            scores[:, np.diff(self.state["starts"]) > 0] += np.concatenate(thread_map(self._mix_documents, batches))
        return np.asarray(scores)

    def _mix_documents(self, queries: Any) -> Array:
        """Return for each query and class the log of its documents' mean likelihood, relative to the class's own.

        This is an exact log-sum-exp over all of the class's documents.
        """
        log_likelihoods = (queries @ self._indexes["documents"]).toarray()
        log_likelihoods += np.outer(queries.sum(axis=1), self.state["back_off"])
        starts = np.unique(self.state["starts"])
        sizes = np.diff(starts)
        maxima = np.maximum.reduceat(log_likelihoods, starts[:-1], axis=1)
        log_likelihoods -= np.repeat(maxima, sizes, axis=1)
        return np.asarray(
            maxima + np.log(np.add.reduceat(np.exp(log_likelihoods, out=log_likelihoods), starts[:-1], axis=1) / sizes)
        )
