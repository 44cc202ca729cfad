"""Clusters points with k-means, hierarchical clustering or a self-organising map.

If the number of clusters is not given, the silhouette score chooses the number.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import linkage as linkage_matrix
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin, silhouette_score

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.runtime.notes import progress

_CANDIDATE_COUNTS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40)  # numbers of clusters to choose from
_SILHOUETTE_ROWS = 3000  # size of the sample on which the number of clusters is chosen
_MAX_FIT_ROWS = 20_000  # size of the sample on which k-means and the map are fitted
_MAX_LEAVES = 2000  # leaves of an agglomerative tree; the cost grows with the square of this number
_MAX_MAP_SIDE = 20  # cells along each side of the map, unless the number of clusters needs more
_MAP_EPOCHS = 20


@dataclass
class Clustering:
    """Contains each point's cluster, and the tree or map that a plot of the clusters shows."""

    clusters: Array  # the cluster of each point
    # The dendrogram over the clusters, as in scipy: each row is (node, node, height) and forms the next node.
    tree: Array | None = None
    cells: Array | None = None  # each point's cell on the self-organising map
    side: int = 0  # the map has side × side cells


def cluster(points: Array, method: str, linkage: str, count: int | None, seed: int) -> Clustering:
    """Group the points into `count` clusters, or into the best number of clusters if `count` is None.

    Cluster 0 is the largest. There are fewer than `count` clusters only if there are too few distinct points.
    """
    random = np.random.default_rng(seed)
    sample = random.permutation(len(points))[:_MAX_FIT_ROWS]
    distinct_points = len(np.unique(points[sample].round(5), axis=0))
    if count is None:
        counts = [k for k in _CANDIDATE_COUNTS if 2 * k <= distinct_points] or [min(2, distinct_points)]
    else:
        counts = [min(count, distinct_points)]
    if counts == [1]:
        return Clustering(np.zeros(len(points), np.int64), tree=np.zeros((0, 3)))
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # scikit-learn warns of duplicate points
        cluster_into: Callable[[int], Clustering]
        if method == "hierarchical":
            if linkage == "divisive":
                leaves, tree = _divisive_tree(points, counts[-1], seed)
            else:
                leaves, tree = _agglomerative_tree(points, sample, linkage, counts[-1], seed)
            cluster_into = partial(_cut_tree, leaves, tree)
        elif method == "som":
            cluster_into = _fit_map(points, sample, counts[-1], seed)
        else:
            return _numbered_by_size(_kmeans_clustering(points, sample, counts, seed))
        best_count = _best_count(cluster_into, counts, points, sample[:_SILHOUETTE_ROWS])
        return _numbered_by_size(cluster_into(best_count))


def _kmeans_clustering(points: Array, sample: Array, counts: list[int], seed: int) -> Clustering:
    """Cluster by k-means, with the best number of clusters in `counts`. That number is chosen on a small sample."""
    small_sample = points[sample[:_SILHOUETTE_ROWS]]

    def cluster_small_sample(count: int) -> Clustering:
        return Clustering(_kmeans(small_sample, count, seed, restarts=2).labels_)

    best_count = _best_count(cluster_small_sample, counts, small_sample, slice(None))
    return _with_tree(_kmeans(points[sample], best_count, seed).predict(points), points)


def _best_count(cluster_into: Callable[[int], Clustering], counts: list[int], points: Array, sample: Any) -> int:
    """Return the number of clusters that has the highest silhouette score on `points[sample]`."""

    def silhouette(count: int) -> float:
        progress("choosing the number of clusters", counts.index(count), len(counts))
        clusters = cluster_into(count).clusters[sample]
        return float(silhouette_score(points[sample], clusters)) if len(np.unique(clusters)) > 1 else -1

    return counts[0] if len(counts) == 1 else max(counts, key=silhouette)


def _kmeans(points: Array, count: int, seed: int, restarts: int = 10, weights: Array | None = None) -> Any:
    """Return a fitted `KMeans`. There are fewer restarts for many clusters, to limit the time."""
    restarts = max(min(restarts, 400 // count), 1)
    return KMeans(count, n_init=restarts, random_state=seed).fit(points, sample_weight=weights)


def centres(points: Array, clusters: Array) -> Array:
    """Return the mean of each cluster's points."""
    sizes = np.bincount(clusters)
    return np.asarray(_cluster_sums(points, clusters, len(sizes)) / np.maximum(sizes, 1)[:, None])


def _cluster_sums(points: Array, clusters: Array, count: int) -> Array:
    return np.asarray(Sparse.one_hot(clusters).to_scipy(count).T @ points)


def _renumbered(clusters: Array) -> Array:
    """Return the cluster numbers without the gaps that empty clusters leave."""
    return np.unique(clusters, return_inverse=True)[1]


def _with_tree(clusters: Array, points: Array) -> Clustering:
    """Return a flat clustering together with a dendrogram of its centres, for plotting."""
    clusters = _renumbered(clusters)
    if not clusters.any():
        return Clustering(clusters, tree=np.zeros((0, 3)))
    return Clustering(clusters, tree=linkage_matrix(centres(points, clusters), "average")[:, :3])


def _agglomerative_tree(points: Array, sample: Array, linkage: str, max_count: int, seed: int) -> tuple[Array, Array]:
    """Build a tree from the bottom up, and return each point's leaf and the tree.

    If there are many points, k-means first puts the points into small groups, which become the leaves.
    """
    leaves = np.arange(len(points))
    if len(points) > max(_MAX_LEAVES, max_count):
        progress("gathering rows into small groups")
        groups = MiniBatchKMeans(max(_MAX_LEAVES, max_count), init="random", n_init=1, max_iter=10, random_state=seed)
        leaves = _renumbered(groups.fit(points[sample]).predict(points))
    return leaves, linkage_matrix(centres(points, leaves), linkage)[:, :3]


def _divisive_tree(points: Array, count: int, seed: int) -> tuple[Array, Array]:
    """Build a tree from the top down, and return each point's leaf and the tree.

    The cluster with the largest sum of squares is split in two, until there are `count` clusters.
    """

    def sum_of_squares(leaf: int) -> float:
        members = points[leaves == leaf]
        return float(((members - members.mean(axis=0)) ** 2).sum())

    leaves = np.zeros(len(points), np.int64)
    sums_of_squares = [sum_of_squares(0)]
    splits = []
    while len(sums_of_squares) < count and max(sums_of_squares) > 1e-9:
        progress("splitting", len(sums_of_squares), count)
        widest = int(np.argmax(sums_of_squares))
        rows = np.flatnonzero(leaves == widest)
        leaves[rows[_kmeans(points[rows], 2, seed, restarts=3).labels_ == 1]] = len(sums_of_squares)
        splits.append((widest, len(sums_of_squares), sums_of_squares[widest] ** 0.5))
        sums_of_squares.append(sum_of_squares(len(sums_of_squares)))
        sums_of_squares[widest] = sum_of_squares(widest)
    # Read backwards, the splits are the merges of a dendrogram.
    node_of = list(range(len(sums_of_squares)))
    tree = []
    for old_leaf, new_leaf, height in reversed(splits):
        tree.append((node_of[old_leaf], node_of[new_leaf], height))
        node_of[old_leaf] = len(sums_of_squares) + len(tree) - 1
    return leaves, np.array(tree).reshape(-1, 3)


def _cut_tree(leaves: Array, tree: Array, count: int) -> Clustering:
    """Return `count` clusters, by undoing the tree's last merges."""
    leaf_count = len(tree) + 1
    count = min(count, leaf_count)
    kept_merges = leaf_count - count
    children = tree[:, :2].astype(np.int64)
    # In the new tree, the clusters come first and the undone merges follow them.
    new_number = np.arange(leaf_count + len(tree)) - leaf_count - kept_merges + count
    top_nodes = children[kept_merges:].ravel()
    new_number[top_nodes[top_nodes < leaf_count + kept_merges]] = np.arange(count)
    # Copy each cluster's number down to its leaves.
    for merge in reversed(range(kept_merges)):
        new_number[children[merge]] = new_number[leaf_count + merge]
    return Clustering(new_number[leaves], np.column_stack([new_number[children[kept_merges:]], tree[kept_merges:, 2]]))


def _fit_map(points: Array, sample: Array, max_count: int, seed: int) -> Callable[[int], Clustering]:
    """Train a self-organising map with Kohonen's batch algorithm.

    Return a function that groups the map's cells into a given number of clusters, by k-means.
    """
    side = int(max(min((5 * len(points) ** 0.5) ** 0.5, _MAX_MAP_SIDE), (2 * max_count) ** 0.5 + 1))
    cell_coordinates = np.column_stack(np.divmod(np.arange(side * side), side)).astype(np.float32)
    squared_distances = ((cell_coordinates[:, None] - cell_coordinates) ** 2).sum(axis=2)
    train_points = points[sample]
    codebook = train_points[np.arange(side * side) % len(train_points)]
    for epoch, radius in enumerate(np.geomspace(side / 2, 0.5, _MAP_EPOCHS).tolist()):
        progress("training the map", epoch, _MAP_EPOCHS)
        cells = pairwise_distances_argmin(train_points, codebook)
        neighbourhood = np.exp(-squared_distances / (2 * radius**2)) + 1e-20
        counts = np.bincount(cells, minlength=len(codebook))
        codebook = (
            neighbourhood @ _cluster_sums(train_points, cells, len(codebook)) / (neighbourhood @ counts)[:, None]
        ).astype(np.float32)
    cells = pairwise_distances_argmin(points, codebook)
    occupied_cell = _renumbered(cells)
    means, sizes = centres(points, occupied_cell), np.bincount(occupied_cell)
    return lambda count: Clustering(
        _renumbered(_kmeans(means, min(count, len(means)), seed, weights=sizes).labels_[occupied_cell]),
        cells=cells,
        side=side,
    )


def _numbered_by_size(clustering: Clustering) -> Clustering:
    """Return the clustering with its clusters renumbered from the largest to the smallest."""
    new_number = np.argsort(np.argsort(-np.bincount(clustering.clusters), kind="stable"))
    tree = clustering.tree
    if tree is not None:
        nodes = np.append(new_number, np.arange(len(new_number), len(new_number) + len(tree)))
        tree = np.column_stack([nodes[tree[:, :2].astype(np.int64)], tree[:, 2]])
    return replace(clustering, clusters=new_number[clustering.clusters], tree=tree)
