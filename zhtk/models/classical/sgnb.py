"""Puurula's sparse generative naive Bayes, which Panda uses.

A smoothed probability differs from its parent's only where the term occurs. An inverted index keeps just
those log ratios, so each level (classes, then single documents) costs one sparse product.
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
from zhtk.models.classical.vector_kind import ABSENT, WEIGHTING_HELP, VectorKind, VectorSettings
from zhtk.runtime.parallel import thread_map

_PRIOR_POWER = 0.5
_IDF_LIFT = 20
_DISCOUNT = 0.5
_DOCUMENT_SMOOTHING = 0.01
_NUMBERS_AT_ONCE = 1 << 21


@dataclass
class SparseGenerativeSettings(VectorSettings):
    generation: Literal["early", "later"] = option(
        "later", "early (2012) has TF-IDF and no kernels; later (2013) the reverse", tried=("early", "later")
    )
    kernels: bool = option(True, "in the later one, mix a model of each training row")
    weighting: Weighting = option("count", WEIGHTING_HELP)


class SparseGenerative(VectorKind):
    settings: SparseGenerativeSettings

    @property
    def _is_early(self) -> bool:
        return bool(self.settings.generation == "early")

    def _terms(self, vectors: Vectors) -> Sparse:
        rows = vectors.sparse
        if not self._is_early:
            return rows
        root = np.repeat(np.sqrt(rows.lengths), rows.lengths)
        return rows._replace(values=np.log1p(rows.values / root) / root * self.state["idf"][rows.indices])

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        self.require_counts(vectors)
        order = np.argsort(examples.classes, kind="stable")
        vectors, classes, size = vectors.take(order), examples.classes[order], vectors.size
        has_kernels = self.settings.kernels and not self._is_early
        if self._is_early:
            frequencies = np.maximum(np.bincount(vectors.sparse.indices, minlength=size), 1)
            self.state["idf"] = np.log(_IDF_LIFT + len(vectors) / frequencies)
        rows = self._terms(vectors)
        starts = offsets(np.bincount(classes, minlength=examples.class_count))
        membership = Sparse(starts, np.arange(len(classes)), np.ones(len(classes))).to_scipy(len(classes))
        mass = Sparse.from_scipy(membership @ (rows.normalised(1) if has_kernels else rows).to_scipy(size))
        parent = np.full(size, 0.5 / size)
        if self._is_early:
            parent += 0.05 * np.bincount(mass.indices, mass.values, size) / mass.values.sum()
            own = 0.45 * mass._replace(values=mass.values**1.2).normalised(1).values
        else:
            own = 0.5 * mass.normalised(1).values
        # Every class shares the parent's likelihood, so it drops out of the softmax.
        ratios = mass._replace(values=np.log1p(own / parent[mass.indices]))
        self.state |= ratios.transposed(size).to_state("classes")
        sizes = np.diff(starts)
        self.state["prior"] = np.where(sizes > 0, _PRIOR_POWER * np.log(examples.sizes / len(classes)), ABSENT)
        if has_kernels:
            in_class = mass._replace(values=own).to_scipy(size).sorted_indices()  # for binary search
            probabilities = np.ravel(in_class[np.repeat(classes, rows.lengths), rows.indices]) + parent[rows.indices]
            self._fit_documents(rows, probabilities, size)
            self.state["starts"] = starts

    def _fit_documents(self, rows: Sparse, class_probabilities: Array, size: int) -> None:
        discounted = rows._replace(values=np.maximum(rows.values - _DISCOUNT * rows.values**_DISCOUNT, 0))
        totals = segment_sums(rows.values, rows.indptr) + _DOCUMENT_SMOOTHING * size
        back_off = 1 - segment_sums(discounted.values, rows.indptr) / totals
        own = discounted.scale_rows(1 / (totals * back_off)).values
        self.state |= rows._replace(values=np.log1p(own / class_probabilities)).transposed(size).to_state("documents")
        self.state["back_off"] = np.log(back_off).astype(np.float32)

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        state.numbers("prior", class_count)
        state.matrix("classes", size, class_count)
        if self._is_early:
            state.numbers("idf", size)
        elif self.settings.kernels or "back_off" in state:
            documents = len(state.numbers("back_off", None))
            state.matrix("documents", size, documents)
            state.bounds("starts", class_count, documents)

    @cached_property
    def _indexes(self) -> dict[str, Any]:
        sizes = {"classes": len(self.state["prior"]), "documents": len(self.state.get("back_off", ()))}
        return {name: Sparse.from_state(self.state, name).to_scipy(size) for name, size in sizes.items() if size}

    def score_vectors(self, vectors: Vectors) -> Array:
        queries = self._terms(vectors).to_scipy(vectors.size)
        scores = (queries @ self._indexes["classes"]).toarray() + self.state["prior"]
        if "documents" in self._indexes:
            step = max(_NUMBERS_AT_ONCE // len(self.state["back_off"]), 1)
            parts = [queries[start : start + step] for start in range(0, len(vectors), step)]
            scores[:, np.diff(self.state["starts"]) > 0] += np.concatenate(thread_map(self._mix_documents, parts))
        return np.asarray(scores)

    def _mix_documents(self, queries: Any) -> Array:
        """The log of each class's mean document likelihood, over its own. Every document counts exactly."""
        logs = (queries @ self._indexes["documents"]).toarray()
        logs += np.outer(queries.sum(axis=1), self.state["back_off"])
        starts = np.unique(self.state["starts"])
        sizes = np.diff(starts)
        tops = np.maximum.reduceat(logs, starts[:-1], axis=1)
        logs -= np.repeat(tops, sizes, axis=1)
        return np.asarray(tops + np.log(np.add.reduceat(np.exp(logs, out=logs), starts[:-1], axis=1) / sizes))
