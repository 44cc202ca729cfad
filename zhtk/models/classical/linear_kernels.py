"""The inner loops of `linear`, `svm` and `lr`. With `first`, a call handles the classes from there on.

`soft_labels`, where given, holds each row's share of each of those classes, and stands in for `classes`.
"""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, prefetch

MOST_EPOCHS = 300
_LEAST_SCALE = 1.0  # an n-gram that looks neutral can still matter beside others
# Smoothing swamps a small class's counts, so every common n-gram seems to speak against it. At full weight, those
# would drown the rare n-grams that speak for it.
_WEIGHT_AGAINST = 0.5
_BAYES_SMOOTHING = 0.005
_BIAS_SQUARE = 0.1  # the bias is a constant feature; a small one keeps the rows far from parallel


@compiled
def add_class_counts(
    indptr: Array,
    indices: Array,
    inverse_norms: Array,
    classes: Array,
    soft_labels: Array | None,
    first: int,
    values: Array,
    weights: Array,
    balance: Array,
    scales: Array,
    bayes: Array,
    energy: Array,
    entries: Array,
    mass: Array,
) -> None:
    """Add these rows to the last five arrays, which `class_statistics` then reads.

    A row's value for n-gram j is its entry in `values` times `weights[j] * inverse_norms[row]`.
    """
    width = scales.shape[1]
    for row in range(len(classes)):
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        for at in range(start, end):
            value = values[at] * inverse_norms[row]
            energy[indices[at]] += value * value
        for k in range(width):
            share = 1.0 * (classes[row] == first + k) if soft_labels is None else soft_labels[row, k]
            if share == 0:
                continue
            for at in range(start, end):
                j = indices[at]
                value = share * values[at] * inverse_norms[row] * weights[j] * balance[k]
                scales[j, k] += share
                bayes[j, k] += value
                entries[k] += share
                mass[k] += value


@compiled
def class_statistics(
    rows: int,
    weights: Array,
    frequencies: Array,
    logs: Array,
    scales: Array,
    bayes: Array,
    energy: Array,
    entries: Array,
    mass: Array,
) -> None:
    """Turn `scales` into each n-gram's squared value for each class, and `bayes` into naive Bayes weights."""
    (features, width), all_entries = scales.shape, frequencies.sum()
    shift, totals, mean = np.zeros(width), np.zeros(width), np.zeros(width)
    for k in range(width):
        shift[k] = math.log((all_entries - entries[k] + features) / (entries[k] + features))
        totals[k] = math.log(mass[k] + _BAYES_SMOOTHING * features)
    for j in range(features):
        for k in range(width):
            hits = min(int(scales[j, k] + 0.5), frequencies[j])
            log_ratio = logs[hits] - logs[frequencies[j] - hits] + shift[k]
            log_ratio *= _WEIGHT_AGAINST if log_ratio < 0 else 1.0
            scales[j, k] = (log_ratio * log_ratio + _LEAST_SCALE) * weights[j] * weights[j]
            mean[k] += scales[j, k] * energy[j] / rows
            evidence = math.log(bayes[j, k] + _BAYES_SMOOTHING) if bayes[j, k] else math.log(_BAYES_SMOOTHING)
            bayes[j, k] = weights[j] * (evidence - totals[k])
    # Rows keep unit length on average, so that C means the same for every class.
    for j in range(features):
        for k in range(width):
            scales[j, k] /= mean[k]


@compiled
def descend_svm(
    indptr: Array,
    indices: Array,
    factors: Array,
    classes: Array,
    soft_labels: Array | None,
    first: int,
    order: Array,
    values: Array,
    scales: Array | None,
    slacks: Array,
    duals: Array,
    curvatures: Array,
    table: Array,
    bias: Array,
) -> float:
    """One pass of dual coordinate descent on the squared hinge loss, each class against the rest.

    An entry is its row's factor times `values`, times the root of any `scales` for that class. Returns the
    mean size of the gradients that were acted on.
    """
    violation, steps = 0.0, 1
    for place, row in enumerate(order):
        if scales is not None and place + 3 < len(order):  # linear's tables are far larger than the cache
            prefetch(indptr, order[place + 3])
            for at in range(indptr[order[place + 2]], indptr[order[place + 2] + 1], 16):
                prefetch(indices, at)
                prefetch(values, at)
            for j in indices[indptr[order[place + 1]] : indptr[order[place + 1] + 1]]:
                prefetch(table, j)
            prefetch(duals, order[place + 1])
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        factor, slack = factors[row] if end > start else 0.0, slacks[classes[row]]
        for k in range(table.shape[1]):
            total = np.float32(0)
            for at in range(start, end):
                total += table[indices[at], k] * values[at]
            share = 1.0 * (classes[row] == first + k) if soft_labels is None else soft_labels[row, k]
            sign, margin = 1.0 if share >= 0.5 else -1.0, abs(2 * share - 1)
            gradient = sign * (total * factor + bias[first + k]) - margin + slack * duals[row, k]
            # A row that is partly in the class pulls from both sides, towards its share.
            if gradient >= 0 and duals[row, k] == 0 and margin == 1:
                continue
            violation, steps = violation + abs(gradient), steps + 1
            if curvatures[row, k] == 0:
                total = np.float32(0)
                for at in range(start, end):
                    square = values[at] * values[at]
                    total += square if scales is None else square * scales[indices[at], k]
                curvatures[row, k] = total * factor * factor + 1 + slack
            dual = duals[row, k] - gradient / curvatures[row, k]
            dual = dual if dual > 0 or margin < 1 else 0.0
            change = (dual - duals[row, k]) * sign
            duals[row, k] = dual
            bias[first + k] += change
            step = np.float32(change * factor)
            for at in range(start, end):
                move = step * values[at]
                table[indices[at], k] += move if scales is None else move * scales[indices[at], k]
    return violation / steps


@compiled
def ascend_softmax(
    indptr: Array,
    indices: Array,
    values: Array,
    classes: Array,
    order: Array,
    costs: Array,
    beliefs: Array,
    table: Array,
    bias: Array,
) -> float:
    """One pass of dual coordinate ascent for multinomial logistic regression.

    A row's dual is a belief over the classes, which starts at its label and ends at the model's probabilities.
    Returns the mean distance between the two.
    """
    width = table.shape[1]
    scores, direction = np.zeros(width, np.float32), np.zeros(width, np.float32)
    distance = 0.0
    for row in order:
        start, end = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        cost, squares, top, total = costs[classes[row]], _BIAS_SQUARE, -np.inf, 0.0
        for at in range(start, end):
            squares += values[at] * values[at]
        for k in range(width):
            score = bias[k]
            for at in range(start, end):
                score += table[indices[at], k] * values[at]
            scores[k] = score
            top = score if score > top else top
        for k in range(width):
            scores[k] = math.exp(scores[k] - top)
            total += scores[k]
        # The step is a Newton step on the entropy's curvature midway between belief and probability.
        length, curvature = 0.0, 0.0
        for k in range(width):
            direction[k] = scores[k] / total - beliefs[row, k]
            length += direction[k] * direction[k]
            curvature += direction[k] * direction[k] / (beliefs[row, k] + direction[k] / 2 + 1e-12)
        distance += math.sqrt(length)
        if length < 1e-8:
            continue
        share = curvature / (curvature + cost * squares * length)
        for k in range(width):
            beliefs[row, k] += share * direction[k]
            step = np.float32(-share * cost * direction[k])
            bias[k] += step * _BIAS_SQUARE
            for at in range(start, end):
                table[indices[at], k] += step * values[at]
    return distance / len(order)
