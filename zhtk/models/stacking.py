"""How much each member of a blend or a stack should count."""

import numpy as np

from zhtk.core.arrays import Array, sigmoid, softmax


def member_weights(scores: Array, targets: Array, row_weights: Array, usual: Array, is_exclusive: bool = True) -> Array:
    """The weights, none negative, whose sum of held-out scores (members × rows × classes) has the least log loss.

    They are drawn towards `usual`, which therefore decides where the rows are few.
    """
    from scipy.optimize import minimize

    def loss(weights: Array) -> tuple[float, Array]:
        mixed = np.tensordot(weights, scores, 1)
        if is_exclusive:
            probabilities = softmax(mixed)
            normalisers = mixed.max(axis=1) - np.log(probabilities.max(axis=1))
        else:
            probabilities, normalisers = sigmoid(mixed), np.logaddexp(0, mixed).sum(axis=1)
        value = row_weights @ (normalisers - np.vecdot(mixed, targets)) + ((weights - usual) ** 2).sum()
        errors = (probabilities - targets) * row_weights[:, None]
        return value, np.tensordot(scores, errors, 2) + 2 * (weights - usual)

    scores = scores.astype(np.float64)
    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x)
