"""Decision trees and random forests, kept as plain arrays. scikit-learn grows them, but for forests on presence."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.options import option
from zhtk.core.sparse import Sparse, stack
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.vectorizer import Weighting
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import MIN_DF_HELP, WEIGHTING_HELP, BalancedSettings, VectorKind, fitted
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map, threads

_LEAST_HOLDERS = 2  # of a feature that splits a node. Splitting off single rows costs up to 8 points


@dataclass
class TreeSettings(BalancedSettings):
    max_depth: int | None = option(None, "deepest a tree may grow; by default no limit", least=1)
    min_leaf: int = option(1, "fewest rows in a leaf", least=1, tried=(1, 5))
    min_df: int = option(2, MIN_DF_HELP, least=1, tried=(1, 5))
    weighting: Weighting = option("binary", WEIGHTING_HELP)


@dataclass
class ForestSettings(TreeSettings):
    trees: int = option(100, "number of trees", least=1)
    candidates: int = option(
        2, "features tried at each split, with binary weighting", least=1, most=10_000, tried=(1, 12)
    )


class _Grown(NamedTuple):
    nodes: Array  # each one's feature and its two children, or a negative number for a leaf
    thresholds: Array
    leaves: Sparse  # nodes × classes

    @classmethod
    def of(cls, model: Any, examples: Examples) -> "_Grown":
        """From scikit-learn's tree. Only leaves need their classes, and most have one."""
        tree, classes = model.tree_, np.unique(examples.classes).astype(np.int32)
        leaves = Sparse.from_dense(tree.value[:, 0] * (tree.feature < 0)[:, None])
        nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right])
        return cls(nodes, tree.threshold, leaves._replace(indices=classes[leaves.indices]))


class Tree(VectorKind):
    settings: TreeSettings
    is_stochastic = True
    floor = 0.02  # a leaf of one class is far less sure than it looks

    def rough_seconds(self, examples: Examples) -> float:
        return float(2e-6 * len(examples) ** 1.5)

    @property
    def _shape(self) -> dict[str, Any]:
        return {"max_depth": self.settings.max_depth, "min_samples_leaf": self.settings.min_leaf}

    def grow(self, vectors: Vectors, examples: Examples, weights: Array) -> list[_Grown]:
        from sklearn.tree import DecisionTreeClassifier

        model = fitted(
            lambda: DecisionTreeClassifier(random_state=examples.seed, **self._shape), vectors, examples, weights
        )
        return [_Grown.of(model, examples)]

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        trees = self.grow(vectors, examples, examples.class_weights(self.settings.balance))
        roots = offsets(np.array([len(tree.nodes) for tree in trees]))[:-1]
        nodes = [
            (tree.nodes + np.array([0, root, root])).astype(np.int32) for tree, root in zip(trees, roots, strict=True)
        ]
        self.state |= stack([tree.leaves for tree in trees]).to_state("leaves")
        self.state |= {"roots": roots, "nodes": np.concatenate(nodes), "classes": np.array([examples.class_count])}
        self.state["thresholds"] = np.concatenate([tree.thresholds for tree in trees])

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
        is_quick = self.settings.weighting == "binary" and examples.rows.vectors is None
        return float((5e-9 if is_quick else 3e-7) * self.settings.trees * len(examples) ** 1.5 / threads())

    def grow(self, vectors: Vectors, examples: Examples, weights: Array) -> list[_Grown]:
        if isinstance(vectors.data, Sparse) and (vectors.data.values == 1).all():
            return self._grow_on_presence(vectors.data, vectors.size, examples, weights)
        from sklearn.ensemble import RandomForestClassifier

        def make() -> Any:
            return RandomForestClassifier(
                self.settings.trees, n_jobs=threads(), random_state=examples.seed, **self._shape
            )

        return [_Grown.of(model, examples) for model in fitted(make, vectors, examples, weights).estimators_]

    def _grow_on_presence(self, rows: Sparse, size: int, examples: Examples, class_weights: Array) -> list[_Grown]:
        from zhtk.models.classical.forest_kernels import grow_tree

        settings, classes, width = self.settings, examples.classes, examples.class_count
        lists = [(matrix.indptr, matrix.indices.view(np.uint32)) for matrix in (rows, rows.transposed(size))]
        limits = settings.candidates, settings.max_depth or len(classes), max(settings.min_leaf, _LEAST_HOLDERS)

        def grow_one(number: int) -> _Grown:
            progress("growing trees", number, settings.trees)
            random = np.random.default_rng([examples.seed, number])
            draws = np.bincount(random.integers(len(classes), size=len(classes)), minlength=len(classes))
            weights, at = draws * class_weights[classes], np.flatnonzero(draws)
            nodes, leaf_of = grow_tree(lists[0], lists[1], classes, weights, width, *limits, random)
            cells, cell_of = np.unique(leaf_of[at].astype(np.int64) * width + classes[at], return_inverse=True)
            bounds = offsets(np.bincount(cells // width, minlength=len(nodes)))
            leaves = Sparse(
                bounds, (cells % width).astype(np.int32), np.bincount(cell_of, weights[at]).astype(np.float32)
            )
            return _Grown(nodes, np.full(len(nodes), 0.5, np.float32), leaves.normalised(1))

        return thread_map(grow_one, range(settings.trees))
