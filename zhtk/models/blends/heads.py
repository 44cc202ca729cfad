"""Fits heads: linear classifiers on pretrained vectors. Each has a closed form, so cross-validation costs little."""

from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse

_EPSILON = 1e-6  # prevents division by zero
_PRIOR_ROWS = 1.0  # each class's mean is shrunk as if the class had this many more rows at the overall mean
_RIDGE = 0.8  # shrinkage of the covariance, which matters less as there are more rows
_RIDGE_PER_DIMENSION = 0.05  # further shrinkage, which stays however many rows there are


class Head(NamedTuple):
    """Is a linear classifier on vectors."""

    weights: Array  # dimensions × classes
    bias: Array

    def logits(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.weights + self.bias)

    def logits_in_one_thread(self, vectors: Array) -> Array:
        """Return `logits` without starting BLAS's threads, which would compete with other worker processes."""
        return self.logits(vectors[:, None, :])[:, 0]


def block_scales(vectors: Array, block_weights: tuple[float, ...]) -> Array:
    """Return a factor for each dimension of the vectors, which consist of blocks of equal length.

    After scaling, each block's standard deviation is proportional to its weight, and the total variance is 1.
    """
    variances = vectors.var(axis=0).reshape(len(block_weights), -1)
    shares = np.square(block_weights) / np.square(block_weights).sum()
    scales = np.sqrt(shares / np.maximum(variances.sum(axis=1), _EPSILON))
    return np.repeat(scales, variances.shape[1]).astype(np.float32)


def fit_discriminant(vectors: Array, labels: Sparse, class_count: int, scales: Array, one_vs_rest: bool) -> Head:
    """Fit linear discriminant analysis, with a shrunk covariance and equal priors. A class without rows scores 0.

    `labels` is rows × classes, and `scales` comes from `block_scales`. With `one_vs_rest`, each class is compared
    with all other rows, and not with the other classes. That suits several labels a row.
    """
    centre = vectors.mean(axis=0)
    points = (vectors - centre) * scales
    sizes = np.bincount(labels.indices, labels.values, class_count).astype(np.float32)
    means = labels.transposed(class_count).matmul(points) / np.maximum(sizes, _EPSILON)[:, None]
    points -= labels.normalised(1).matmul(means)
    # The mean of a row or two is mostly noise, which would make its class look far from every text.
    means *= (sizes / (sizes + _PRIOR_ROWS))[:, None]
    rows, dimensions = points.shape
    weights = rows * _solve_shrunk(points, _RIDGE + _RIDGE_PER_DIMENSION * rows / dimensions, means.T)
    midpoints = means / 2
    if one_vs_rest:
        others = -sizes / np.maximum(rows - sizes, 1)  # the mean of the other rows, as a multiple of the class's
        weights, midpoints = weights * (1 - others), midpoints * (1 + others)[:, None]
    bias = -np.vecdot(midpoints, weights.T)
    weights = weights * scales[:, None]
    return Head(weights.astype(np.float32), (bias - centre @ weights).astype(np.float32))


def _solve_shrunk(points: Array, ridge: float, right_sides: Array) -> Array:
    """Return (PᵀP + ridge·I)⁻¹ @ right_sides, where P is `points`. It solves with the smaller of PᵀP and PPᵀ."""
    is_tall = len(points) >= points.shape[1]
    products = points.T @ points if is_tall else points @ points.T
    products[np.diag_indices_from(products)] += ridge
    if is_tall:
        return np.linalg.solve(products, right_sides)
    return np.asarray((right_sides - points.T @ np.linalg.solve(products, points @ right_sides)) / ridge)


def standardised_head(directions: Array, vectors: Array) -> Head:
    """Return a head that projects onto each class's direction, scaled to mean 0 and variance 1 on `vectors`.

    `directions` is dimensions × classes.
    """
    projections = vectors @ directions
    deviations = np.maximum(projections.std(axis=0), _EPSILON)
    return Head(directions / deviations, -projections.mean(axis=0) / deviations)


def weighted_sum(heads: list[Head], weights: Array) -> Head:
    """Return one head whose logits are the weighted sum of these heads' logits."""
    return Head(
        weights=np.tensordot(weights, [head.weights for head in heads], 1).astype(np.float32),
        bias=np.tensordot(weights, [head.bias for head in heads], 1).astype(np.float32),
    )
