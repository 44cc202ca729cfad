"""Implements `knn`: k nearest neighbours by cosine similarity."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.options import option
from zhtk.core.vectors import Vectors
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import VectorKind, VectorSettings

if TYPE_CHECKING:
    from zhtk.features.neighbours import NeighbourIndex

_SMOOTHING = 0.02  # probability that is spread over all classes, so that none gets zero


@dataclass
class NeighboursSettings(VectorSettings):
    k: int | None = option(
        None, "neighbours that vote: from 5 to 30, by the size of the classes", least=1, most=1000, tried=(1, 50)
    )


class Neighbours(VectorKind):
    """Keeps the training vectors. A row's k nearest ones vote, each with its squared similarity."""

    settings: NeighboursSettings

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        self.settings.k = self.settings.k or int(np.clip(np.sqrt(np.median(examples.class_sizes)), 5, 30))
        self.state |= vectors.normalised().to_state("rows")
        self.state |= {"row_classes": examples.classes, "classes": np.array([examples.class_count])}

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        require(self.settings.k, "it has no k")
        state.count("classes", class_count)
        state.indices("row_classes", class_count, state.matrix("rows", None, size, may_be_dense=True))

    @cached_property
    def _index(self) -> "NeighbourIndex":
        from zhtk.features.neighbours import NeighbourIndex

        return NeighbourIndex(Vectors.from_state(self.state, "rows", self.feature_count))

    def score_vectors(self, vectors: Vectors) -> Array:
        neighbours, similarities = self._index.nearest(vectors.normalised(), self.settings.k or 1)
        votes = np.zeros((len(vectors), int(self.state["classes"][0])))
        np.add.at(votes, (np.arange(len(vectors))[:, None], self.state["row_classes"][neighbours]), similarities**2)
        vote_shares = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-30)
        return np.asarray(np.log(vote_shares + _SMOOTHING / votes.shape[1]))
