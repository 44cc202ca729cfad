"""Decision trees and random forests, grown by scikit-learn and kept as plain arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.options import option
from zhtk.core.sparse import Sparse, stack
from zhtk.core.vectors import Vectors
from zhtk.features.state import State, require
from zhtk.features.vectorizer import Weighting
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import MIN_DF_HELP, WEIGHTING_HELP, BalancedSettings, VectorKind, fitted
from zhtk.runtime.parallel import threads


@dataclass
class TreeSettings(BalancedSettings):
    max_depth: int | None = option(None, "deepest a tree may grow; by default no limit", least=1)
    min_leaf: int = option(1, "fewest rows in a leaf", least=1, tried=(1, 5))
    min_df: int = option(2, MIN_DF_HELP, least=1, tried=(1, 5))
    weighting: Weighting = option("binary", WEIGHTING_HELP)


@dataclass
class ForestSettings(TreeSettings):
    trees: int = option(100, "number of trees", least=1)


class Tree(VectorKind):
    settings: TreeSettings
    is_stochastic = True
    floor = 0.02  # a leaf of one class is far less sure than it looks

    def rough_seconds(self, examples: Examples) -> float:
        return float(2e-6 * len(examples) ** 1.5)

    def grow(self, vectors: Vectors, examples: Examples, **shape: Any) -> list[Any]:
        from sklearn.tree import DecisionTreeClassifier

        return [
            fitted(
                lambda: DecisionTreeClassifier(**shape),
                vectors,
                examples,
                examples.class_weights(self.settings.balance),
            )
        ]

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        shape = {"max_depth": self.settings.max_depth, "min_samples_leaf": self.settings.min_leaf}
        trees = [model.tree_ for model in self.grow(vectors, examples, random_state=examples.seed, **shape)]
        roots = offsets(np.array([tree.node_count for tree in trees]))[:-1]
        nodes = [
            np.column_stack([tree.feature, tree.children_left + root, tree.children_right + root]).astype(np.int32)
            for tree, root in zip(trees, roots, strict=True)
        ]
        # Only leaves need their classes, and most have one.
        leaves = stack([Vectors(tree.value[:, 0] * (tree.feature < 0)[:, None], 0).sparse for tree in trees])
        classes = np.unique(examples.classes).astype(np.int32)
        self.state |= Sparse(leaves.indptr, classes[leaves.indices], leaves.values.astype(np.float32)).to_state(
            "leaves"
        )
        self.state |= {"roots": roots, "nodes": np.concatenate(nodes), "classes": np.array([examples.class_count])}
        self.state["thresholds"] = np.concatenate([tree.threshold for tree in trees])

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        state.count("classes", class_count)
        nodes = state.array("nodes", "i", None, 3)
        state.numbers("thresholds", len(nodes))
        state.matrix("leaves", len(nodes), class_count)
        state.numbers("leaves.values", None, least=0)
        roots, forks = state.indices("roots", len(nodes), None), np.flatnonzero(nodes[:, 0] >= 0)
        goes_down = ((nodes[forks, 1:] > forks[:, None]) & (nodes[forks, 1:] < len(nodes))).all()
        require(len(roots) and goes_down and nodes[:, 0].max() < size, "its trees are not trees")

    def score_vectors(self, vectors: Vectors) -> Array:
        from zhtk.models.classical.tree_kernels import vote

        votes = np.zeros((len(vectors), int(self.state["classes"][0])), np.float32)
        forest = self.state["roots"], self.state["nodes"], self.state["thresholds"]
        vote(*vectors.sparse, vectors.size, *forest, *Sparse.from_state(self.state, "leaves"), votes)
        return np.asarray(np.log(votes / len(self.state["roots"]) + self.floor / votes.shape[1]))


class RandomForest(Tree):
    settings: ForestSettings

    def rough_seconds(self, examples: Examples) -> float:
        return float(3e-7 * self.settings.trees * len(examples) ** 1.5 / threads())

    def grow(self, vectors: Vectors, examples: Examples, **shape: Any) -> list[Any]:
        from sklearn.ensemble import RandomForestClassifier

        def make() -> Any:
            return RandomForestClassifier(self.settings.trees, n_jobs=threads(), **shape)

        return list(fitted(make, vectors, examples, examples.class_weights(self.settings.balance)).estimators_)
