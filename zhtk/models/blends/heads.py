"""Linear classifiers over the rows' pretrained vectors. Each has a closed form, so folds cost little."""

from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse

_LEAST_SPREAD = 1e-6
_DOUBTED_ROWS = 1.0
_RIDGE = 0.8
_RIDGE_A_DIMENSION = 0.05  # what stays of the shrinkage however many rows there are


class Head(NamedTuple):
    weights: Array  # dimensions × classes
    bias: Array

    def scores(self, vectors: Array) -> Array:
        return np.asarray(vectors @ self.weights + self.bias)

    def row_by_row(self, vectors: Array) -> Array:
        """The same, without waking BLAS's threads, which would compete with the other worker processes."""
        return self.scores(vectors[:, None, :])[:, 0]


def block_scales(vectors: Array, block_weights: tuple[float, ...]) -> Array:
    """For each dimension: a factor that gives each equal block of the vector its weight, and all a variance of 1."""
    variances = vectors.var(axis=0).reshape(len(block_weights), -1)
    shares = np.square(block_weights) / np.square(block_weights).sum()
    scales = np.sqrt(shares / np.maximum(variances.sum(axis=1), _LEAST_SPREAD))
    return np.repeat(scales, variances.shape[1]).astype(np.float32)


def discriminant(vectors: Array, labels: Sparse, class_count: int, scales: Array, alone: bool) -> Head:
    """Fisher's, with a shrunk covariance and even priors. A class without rows scores 0.

    With `alone`, each class stands against the other rows, and not against the other classes.
    """
    centre = vectors.mean(axis=0)
    points = (vectors - centre) * scales
    sizes = np.bincount(labels.indices, labels.values, class_count).astype(np.float32)
    means = labels.transposed(class_count).times(points) / np.maximum(sizes, _LEAST_SPREAD)[:, None]
    points -= labels.normalised(1).times(means)
    # The mean of a row or two is mostly noise, which would make its class look far from every text.
    means *= (sizes / (sizes + _DOUBTED_ROWS))[:, None]
    rows, dimensions = points.shape
    weights = rows * _solve_shrunk(points, _RIDGE + _RIDGE_A_DIMENSION * rows / dimensions, means.T)
    midpoints = means / 2
    if alone:
        others = -sizes / np.maximum(rows - sizes, 1)  # the mean of the other rows, as a multiple of the class's
        weights, midpoints = weights * (1 - others), midpoints * (1 + others)[:, None]
    bias = -np.vecdot(midpoints, weights.T)
    weights = weights * scales[:, None]
    return Head(weights.astype(np.float32), (bias - centre @ weights).astype(np.float32))


def _solve_shrunk(points: Array, ridge: float, sides: Array) -> Array:
    """(PᵀP + ridge·I)⁻¹ times the sides, through the smaller of PᵀP and PPᵀ."""
    is_tall = len(points) >= points.shape[1]
    products = points.T @ points if is_tall else points @ points.T
    products[np.diag_indices_from(products)] += ridge
    if is_tall:
        return np.linalg.solve(products, sides)
    return np.asarray((sides - points.T @ np.linalg.solve(products, points @ sides)) / ridge)


def standardised(directions: Array, vectors: Array) -> Head:
    """Each class's score along its direction, in standard deviations over these rows."""
    scores = vectors @ directions
    spreads = np.maximum(scores.std(axis=0), _LEAST_SPREAD)
    return Head(directions / spreads, -scores.mean(axis=0) / spreads)


def weighted_sum(heads: list[Head], weights: Array) -> Head:
    return Head(*(np.tensordot(weights, part, 1).astype(np.float32) for part in zip(*heads, strict=True)))
