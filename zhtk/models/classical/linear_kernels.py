"""The inner loops of `linear`. Each call handles the classes from `first` on, one column for each."""

import numpy as np

from zhtk.arrays import Array
from zhtk.compiled import compiled


@compiled
def class_statistics(bounds, columns, inverse_norms, classes, first, width, weights, frequencies, balance, ra, r0, nba):
    features = len(weights)
    scales = np.zeros((features, width), np.float32)
    bayes = np.zeros((features, width), np.float32)
    inside = np.zeros(width)
    mass = np.zeros(width)
    energy = np.zeros(features, np.float32)
    for row in range(len(classes)):
        k = classes[row] - first
        x = inverse_norms[row]
        for at in range(bounds[row], bounds[row + 1]):
            energy[columns[at]] += x * x
        if 0 <= k < width:
            inside[k] += bounds[row + 1] - bounds[row]
            for at in range(bounds[row], bounds[row + 1]):
                j = columns[at]
                scales[j, k] += 1
                value = x * weights[j] * balance[k]
                bayes[j, k] += value
                mass[k] += value
    logs = np.log(np.arange(len(classes) + 1) + ra).astype(np.float32)
    shift = np.log((len(columns) - inside + ra * features) / (inside + ra * features)).astype(np.float32)
    totals = np.log(mass + nba * features).astype(np.float32)
    floor = np.float32(np.log(nba))
    mean = np.zeros(width)
    for j in range(features):
        for k in range(width):
            hits = int(scales[j, k])
            ratio = logs[hits] - logs[frequencies[j] - hits] + shift[k]
            scales[j, k] = (ratio * ratio + r0) * weights[j] * weights[j]
            mean[k] += scales[j, k] * energy[j]
            bayes[j, k] = weights[j] * ((np.log(bayes[j, k] + np.float32(nba)) if hits else floor) - totals[k])
    for j in range(features):
        for k in range(width):
            scales[j, k] *= len(classes) / mean[k]
    return scales, bayes


@compiled
def descend(bounds, columns, inverse_norms, classes, first, order, scales, table, bias, duals, curvatures, is_first, slack):
    width = table.shape[1]
    sums = np.zeros(width, np.float32)
    for row in order:
        features = columns[bounds[row] : bounds[row + 1]]
        x = inverse_norms[row]
        for k in range(width):
            total = np.float32(0)
            for j in features:
                total += table[j, k]
            sign = 1.0 if classes[row] == first + k else -1.0
            gradient = sign * (total * x + bias[k]) - 1 + slack * duals[row, k]
            if gradient >= 0 and duals[row, k] == 0:
                continue
            if curvatures[row, k] == 0:
                total = np.float32(0)
                for j in features:
                    total += scales[j, k]
                curvatures[row, k] = total * x * x + 1 + slack
            dual = max(duals[row, k] - gradient / curvatures[row, k], 0.0)
            change = (dual - duals[row, k]) * sign
            duals[row, k] = dual
            bias[k] += change
            step = np.float32(change * x)
            for j in features:
                table[j, k] += step * scales[j, k]
