"""Grouping points: k-means, a hierarchy or a self-organising map, into a given or a chosen number of clusters."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage as link
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, silhouette_score

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.runtime.notes import progress

_USUAL_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40)
_ROWS_TO_JUDGE = 3000
_ROWS_TO_FIT = 20_000
_MOST_LEAVES = 2000  # a hierarchy is quadratic in them
_WIDEST_MAP = 20
_MAP_EPOCHS = 20


@dataclass
class Clustering:
    clusters: Array  # of each point
    tree: Array | None = None  # over the clusters. Each row joins two nodes at a height, and is the next node
    cells: Array | None = None  # of each point, on a square map
    side: int = 0


def cluster(points: Array, method: str, linkage: str, count: int | None, seed: int) -> Clustering:
    """Clusters are numbered from the largest. There are fewer than `count` only if there are too few points."""
    random = np.random.default_rng(seed)
    sample = random.permutation(len(points))[:_ROWS_TO_FIT]
    distinct = len(np.unique(points[sample].round(5), axis=0))
    counts = [k for k in _USUAL_COUNTS if 2 * k <= distinct] if count is None else [min(count, distinct)]
    counts = counts or [min(2, distinct)]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of duplicate points
        if counts == [1]:
            return Clustering(np.zeros(len(points), np.int64), np.zeros((0, 3)))
        if method == "hierarchical":
            leaves, tree = (
                _divide(points, counts[-1], seed)
                if linkage == "divisive"
                else _join(points, sample, linkage, counts[-1], seed)
            )
            cut: Callable[[int], Clustering] = lambda k: _cut(leaves, tree, k)  # noqa: E731
        elif method == "som":
            cut = _map(points, sample, counts[-1], seed)
        else:
            if len(counts) > 1:  # a sample is enough to choose on
                few = points[sample[:_ROWS_TO_JUDGE]]
                counts = [_best(lambda k: Clustering(_kmeans(few, k, seed, 2).labels_), counts, few, slice(None))]
            return _by_size(_with_tree(_kmeans(points[sample], counts[0], seed).predict(points), points))
        return _by_size(cut(_best(cut, counts, points, sample[:_ROWS_TO_JUDGE])))


def _best(cut: Callable[[int], Clustering], counts: list[int], points: Array, at: Any) -> int:
    """The count with the highest silhouette."""

    def merit(count: int) -> float:
        progress("choosing the number of clusters", counts.index(count), len(counts))
        clusters = cut(count).clusters[at]
        return float(silhouette_score(points[at], clusters)) if len(np.unique(clusters)) > 1 else -1

    return counts[0] if len(counts) == 1 else max(counts, key=merit)


def _kmeans(points: Array, count: int, seed: int, tries: int = 10, weights: Array | None = None) -> Any:
    tries = max(min(tries, 400 // count), 1)
    return KMeans(count, n_init=tries, random_state=seed).fit(points, sample_weight=weights)


def centres(points: Array, clusters: Array) -> Array:
    sizes = np.bincount(clusters)
    return np.asarray(_sums(points, clusters, len(sizes)) / np.maximum(sizes, 1)[:, None])


def _sums(points: Array, clusters: Array, count: int) -> Array:
    return np.asarray(Sparse.one_hot(clusters).to_scipy(count).T @ points)


def _renumbered(clusters: Array) -> Array:
    """Without the gaps that empty clusters leave."""
    return np.unique(clusters, return_inverse=True)[1]


def _with_tree(clusters: Array, points: Array) -> Clustering:
    clusters = _renumbered(clusters)
    return Clustering(
        clusters, link(centres(points, clusters), "average")[:, :3] if clusters.any() else np.zeros((0, 3))
    )


def _join(points: Array, sample: Array, linkage: str, most: int, seed: int) -> tuple[Array, Array]:
    """Each point's leaf, and the tree over the leaves. Many points are first gathered into small groups."""
    leaves = np.arange(len(points))
    if len(points) > max(_MOST_LEAVES, most):
        progress("gathering rows into small groups")
        groups = MiniBatchKMeans(max(_MOST_LEAVES, most), init="random", n_init=1, max_iter=10, random_state=seed)
        leaves = _renumbered(groups.fit(points[sample]).predict(points))
    return leaves, link(centres(points, leaves), linkage)[:, :3]


def _divide(points: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Split the most scattered cluster in two, again and again."""

    def scatter(leaf: int) -> float:
        members = points[leaves == leaf]
        return float(((members - members.mean(axis=0)) ** 2).sum())

    leaves = np.zeros(len(points), np.int64)
    scatters, splits = [scatter(0)], []
    while len(scatters) < count and max(scatters) > 1e-9:
        progress("splitting", len(scatters), count)
        widest = int(np.argmax(scatters))
        at = np.flatnonzero(leaves == widest)
        leaves[at[_kmeans(points[at], 2, seed, 3).labels_ == 1]] = len(scatters)
        splits.append((widest, len(scatters), scatters[widest] ** 0.5))
        scatters.append(scatter(len(scatters)))
        scatters[widest] = scatter(widest)
    node_of, tree = list(range(len(scatters))), []
    for kept, parted, height in reversed(splits):
        tree.append((node_of[kept], node_of[parted], height))
        node_of[kept] = len(scatters) + len(tree) - 1
    return leaves, np.array(tree).reshape(-1, 3)


def _cut(leaves: Array, tree: Array, count: int) -> Clustering:
    """Undo the last joins."""
    leaf_count = len(tree) + 1
    count = min(count, leaf_count)
    kept = leaf_count - count
    children = tree[:, :2].astype(np.int64)
    node = np.arange(leaf_count + len(tree)) - leaf_count - kept + count
    tops = children[kept:].ravel()
    node[tops[tops < leaf_count + kept]] = np.arange(count)
    for join in reversed(range(kept)):
        node[children[join]] = node[leaf_count + join]
    return Clustering(node[leaves], np.column_stack([node[children[kept:]], tree[kept:, 2]]))


def _map(points: Array, sample: Array, most: int, seed: int) -> Callable[[int], Clustering]:
    """Kohonen's batch algorithm. The cells are then grouped by k-means."""
    side = int(max(min((5 * len(points) ** 0.5) ** 0.5, _WIDEST_MAP), (2 * most) ** 0.5 + 1))
    grid = np.column_stack(np.divmod(np.arange(side * side), side)).astype(np.float32)
    gaps = ((grid[:, None] - grid) ** 2).sum(axis=2)
    fitted = points[sample]
    codes = fitted[np.arange(side * side) % len(fitted)]
    for epoch, reach in enumerate(np.geomspace(side / 2, 0.5, _MAP_EPOCHS).tolist()):
        progress("training the map", epoch, _MAP_EPOCHS)
        cells = pairwise_distances_argmin(fitted, codes)
        pull = np.exp(-gaps / (2 * reach**2)) + 1e-20
        counts = np.bincount(cells, minlength=len(codes))
        codes = (pull @ _sums(fitted, cells, len(codes)) / (pull @ counts)[:, None]).astype(np.float32)
    cells = pairwise_distances_argmin(points, codes)
    used = _renumbered(cells)
    means, sizes = centres(points, used), np.bincount(used)
    return lambda count: Clustering(
        _renumbered(_kmeans(means, min(count, len(means)), seed, weights=sizes).labels_[used]), None, cells, side
    )


def _by_size(found: Clustering) -> Clustering:
    number = np.argsort(np.argsort(-np.bincount(found.clusters), kind="stable"))
    tree = found.tree
    if tree is not None:
        nodes = np.append(number, np.arange(len(number), len(number) + len(tree)))
        tree = np.column_stack([nodes[tree[:, :2].astype(np.int64)], tree[:, 2]])
    return replace(found, clusters=number[found.clusters], tree=tree)
