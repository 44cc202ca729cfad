"""Learns how much each member of a blend or a stacked ensemble should count."""

import numpy as np

from zhtk.core.arrays import Array, sigmoid, softmax


def member_weights(
    logits: Array, targets: Array, row_weights: Array, prior_weights: Array, is_single_label: bool = True
) -> Array:
    """Return the non-negative weight of each member that minimises the log loss of their summed logits.

    `logits` come from held-out rows, and have the shape members × rows × classes. `targets` is rows × classes. The
    weights are pulled towards `prior_weights`, which therefore decide when there are few rows.
    `is_single_label` is false for multi-label data.
    """
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        """Return the loss and its gradient."""
        mixed = np.tensordot(weights, logits, 1)
        if is_single_label:
            probabilities = softmax(mixed)
            normalisers = mixed.max(axis=1) - np.log(probabilities.max(axis=1))
        else:
            probabilities, normalisers = sigmoid(mixed), np.logaddexp(0, mixed).sum(axis=1)
        value = row_weights @ (normalisers - np.vecdot(mixed, targets)) + ((weights - prior_weights) ** 2).sum()
        errors = (probabilities - targets) * row_weights[:, None]
        return value, np.tensordot(logits, errors, 2) + 2 * (weights - prior_weights)

    logits = logits.astype(np.float64)
    return np.asarray(minimize(loss, prior_weights, jac=True, bounds=[(0, None)] * len(prior_weights)).x)
