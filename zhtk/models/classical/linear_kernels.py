"""The inner loops of `linear`. Each call handles the classes from `first` on, one column for each.

A row's value for n-gram j is `weights[j] * inverse_norms[row]`, so rows need no array of values.
"""

import math

import numpy as np

from zhtk.arrays import Array
from zhtk.compiled import compiled

_LEAST_SCALE = 0.5  # an n-gram that looks neutral can still matter beside others
_BAYES_SMOOTHING = 0.003


@compiled
def class_statistics(
    bounds: Array,
    columns: Array,
    inverse_norms: Array,
    classes: Array,
    first: int,
    weights: Array,
    frequencies: Array,
    balance: Array,
    logs: Array,
    scales: Array,
    bayes: Array,
) -> None:
    """Fill `scales` with each n-gram's squared value for each class, and `bayes` with naive Bayes weights."""
    features, width = scales.shape
    entries, mass, mean = np.zeros(width), np.zeros(width), np.zeros(width)
    energy = np.zeros(features)
    for row in range(len(classes)):
        k = classes[row] - first
        for j in columns[bounds[row] : bounds[row + 1]]:
            energy[j] += inverse_norms[row] * inverse_norms[row]
            if 0 <= k < width:
                value = inverse_norms[row] * weights[j] * balance[k]
                scales[j, k] += 1
                bayes[j, k] += value
                entries[k] += 1
                mass[k] += value
    shift, totals = np.zeros(width), np.zeros(width)
    for k in range(width):
        shift[k] = math.log((len(columns) - entries[k] + features) / (entries[k] + features))
        totals[k] = math.log(mass[k] + _BAYES_SMOOTHING * features)
    for j in range(features):
        for k in range(width):
            hits = int(scales[j, k])
            log_ratio = logs[hits] - logs[frequencies[j] - hits] + shift[k]
            scales[j, k] = (log_ratio * log_ratio + _LEAST_SCALE) * weights[j] * weights[j]
            mean[k] += scales[j, k] * energy[j] / len(classes)
            evidence = math.log(bayes[j, k] + _BAYES_SMOOTHING) if hits else math.log(_BAYES_SMOOTHING)
            bayes[j, k] = weights[j] * (evidence - totals[k])
    # Rows keep unit length on average, so that C means the same for every class.
    for j in range(features):
        for k in range(width):
            scales[j, k] /= mean[k]


@compiled
def descend(
    bounds: Array,
    columns: Array,
    inverse_norms: Array,
    classes: Array,
    first: int,
    order: Array,
    scales: Array,
    slack: float,
    duals: Array,
    curvatures: Array,
    table: Array,
    bias: Array,
) -> None:
    """One pass of dual coordinate descent on the squared hinge loss, each class against the rest."""
    for row in order:
        features = columns[bounds[row] : bounds[row + 1]]
        value = inverse_norms[row] if len(features) else 0.0
        for k in range(table.shape[1]):
            total = np.float32(0)
            for j in features:
                total += table[j, k]
            sign = 1.0 if classes[row] == first + k else -1.0
            gradient = sign * (total * value + bias[first + k]) - 1 + slack * duals[row, k]
            if gradient >= 0 and duals[row, k] == 0:
                continue
            if curvatures[row, k] == 0:
                total = np.float32(0)
                for j in features:
                    total += scales[j, k]
                curvatures[row, k] = total * value * value + 1 + slack
            dual = duals[row, k] - gradient / curvatures[row, k]
            dual = dual if dual > 0 else 0.0
            change = (dual - duals[row, k]) * sign
            duals[row, k] = dual
            bias[first + k] += change
            step = np.float32(change * value)
            for j in features:
                table[j, k] += step * scales[j, k]
