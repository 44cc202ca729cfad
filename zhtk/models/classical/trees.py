"""Implements `tree` and `rf`: a decision tree and a random forest, stored as plain arrays.

scikit-learn grows the trees, except for a forest on binary features, which `forest_kernels.py` grows faster.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.options import option
from zhtk.core.sparse import Sparse, vstack
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.vectorizer import Weighting
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import MIN_DF_HELP, WEIGHTING_HELP, BalancedSettings, VectorKind, fit_estimator
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map, usable_threads

_MIN_ROWS_PER_SIDE = 2  # of a split on a binary feature. Splitting off single rows costs up to 8 points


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


class _TreeArrays(NamedTuple):
    """Holds one fitted tree."""

    nodes: Array  # nodes × 3: the feature, the left child and the right child. A leaf's feature is negative
    thresholds: Array  # for each node, the highest value of its feature that goes left
    leaves: Sparse  # nodes × classes: the class probabilities of each leaf

    @classmethod
    def from_sklearn(cls, model: Any, examples: Examples) -> "_TreeArrays":
        """Convert a fitted scikit-learn tree. Only the leaves keep their classes, and most have just one."""
        tree = model.tree_
        classes = np.unique(examples.classes).astype(np.int32)
        leaves = Sparse.from_dense(tree.value[:, 0] * (tree.feature < 0)[:, None])
        nodes = np.column_stack([tree.feature, tree.children_left, tree.children_right])
        return cls(nodes, tree.threshold, leaves._replace(indices=classes[leaves.indices]))


class Tree(VectorKind):
    """Fits one decision tree. It can store and score several, so that `RandomForest` only changes `grow`."""

    settings: TreeSettings
    is_stochastic = True
    smoothing = 0.02  # probability spread over all classes, as a leaf of one class is far less sure than it looks

    def estimated_fit_seconds(self, examples: Examples) -> float:
        return float(2e-6 * len(examples) ** 1.5)

    @property
    def _size_limits(self) -> dict[str, Any]:
        return {"max_depth": self.settings.max_depth, "min_samples_leaf": self.settings.min_leaf}

    def grow(self, vectors: Vectors, examples: Examples, class_weights: Array) -> list[_TreeArrays]:
        """Fit and return the trees."""
        from sklearn.tree import DecisionTreeClassifier

        estimator = DecisionTreeClassifier(random_state=examples.seed, **self._size_limits)
        model = fit_estimator(estimator, vectors, examples, class_weights)
        return [_TreeArrays.from_sklearn(model, examples)]

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        trees = self.grow(vectors, examples, examples.class_weights(self.settings.balance))
        # All trees share one array of nodes, so each tree's child numbers are shifted by the position of its root.
        roots = offsets(np.array([len(tree.nodes) for tree in trees]))[:-1]
        nodes = [
            (tree.nodes + np.array([0, root, root])).astype(np.int32) for tree, root in zip(trees, roots, strict=True)
        ]
        self.state |= vstack([tree.leaves for tree in trees]).to_state("leaves")
        self.state |= {"roots": roots, "nodes": np.concatenate(nodes), "classes": np.array([examples.class_count])}
        self.state["thresholds"] = np.concatenate([tree.thresholds for tree in trees])

    def check_weights(self, state: State, feature_count: int, class_count: int) -> None:
        state.count("classes", class_count)
        nodes = state.array("nodes", "i", None, 3)
        state.numbers("thresholds", len(nodes))
        state.matrix("leaves", len(nodes), class_count)
        state.numbers("leaves.values", None, min_value=0)
        roots = state.indices("roots", len(nodes), None)
        inner_nodes = np.flatnonzero(nodes[:, 0] >= 0)
        children = nodes[inner_nodes, 1:]
        # This rules out cycles, in which prediction would never end.
        children_follow_parents = ((children > inner_nodes[:, None]) & (children < len(nodes))).all()
        require(len(roots) and children_follow_parents and nodes[:, 0].max() < feature_count, "its trees are not trees")

    def score_vectors(self, vectors: Vectors) -> Array:
        from zhtk.models.classical.tree_kernels import add_tree_votes

        votes = np.zeros((len(vectors), int(self.state["classes"][0])), np.float32)
        forest = self.state["roots"], self.state["nodes"], self.state["thresholds"]
        add_tree_votes(*vectors.sparse, vectors.size, *forest, *Sparse.from_state(self.state, "leaves"), votes)
        return np.asarray(np.log(votes / len(self.state["roots"]) + self.smoothing / votes.shape[1]))


class RandomForest(Tree):
    """Averages many trees, each fitted on a bootstrap sample of the rows."""

    settings: ForestSettings

    def estimated_fit_seconds(self, examples: Examples) -> float:
        is_quick = self.settings.weighting == "binary" and examples.rows.vectors is None
        return float((5e-9 if is_quick else 3e-7) * self.settings.trees * len(examples) ** 1.5 / usable_threads())

    def grow(self, vectors: Vectors, examples: Examples, class_weights: Array) -> list[_TreeArrays]:
        if isinstance(vectors.data, Sparse) and (vectors.data.values == 1).all():
            return self._grow_on_binary_features(vectors.data, vectors.size, examples, class_weights)
        from sklearn.ensemble import RandomForestClassifier

        estimator = RandomForestClassifier(
            self.settings.trees, n_jobs=usable_threads(), random_state=examples.seed, **self._size_limits
        )
        forest = fit_estimator(estimator, vectors, examples, class_weights)
        return [_TreeArrays.from_sklearn(tree, examples) for tree in forest.estimators_]

    def _grow_on_binary_features(
        self, rows: Sparse, feature_count: int, examples: Examples, class_weights: Array
    ) -> list[_TreeArrays]:
        from zhtk.models.classical.forest_kernels import grow_tree

        settings = self.settings
        classes = examples.classes
        class_count = examples.class_count
        columns = rows.transposed(feature_count)
        by_row = rows.indptr, rows.indices.view(np.uint32)
        by_feature = columns.indptr, columns.indices.view(np.uint32)
        max_depth = settings.max_depth or len(classes)
        min_leaf = max(settings.min_leaf, _MIN_ROWS_PER_SIDE)

        def grow_one(number: int) -> _TreeArrays:
            progress("growing trees", number, settings.trees)
            random = np.random.default_rng([examples.seed, number])
            times_drawn = np.bincount(random.integers(len(classes), size=len(classes)), minlength=len(classes))
            weights = times_drawn * class_weights[classes]
            nodes, leaf_of_row = grow_tree(
                by_row, by_feature, classes, weights, class_count, settings.candidates, max_depth, min_leaf, random
            )
            # Sum the rows' weights for each pair of a leaf and a class. Each pair is packed into one integer.
            sampled = np.flatnonzero(times_drawn)
            row_pairs = leaf_of_row[sampled].astype(np.int64) * class_count + classes[sampled]
            pairs, pair_of_row = np.unique(row_pairs, return_inverse=True)
            leaves = Sparse(
                indptr=offsets(np.bincount(pairs // class_count, minlength=len(nodes))),
                indices=(pairs % class_count).astype(np.int32),
                values=np.bincount(pair_of_row, weights[sampled]).astype(np.float32),
            )
            thresholds = np.full(len(nodes), 0.5, np.float32)
            return _TreeArrays(nodes, thresholds, leaves.normalised(1))

        return thread_map(grow_one, range(settings.trees))
