"""The inner loop of `fasttext`."""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, prefetch

_SURE = 0.999  # a row that is this well learnt needs no update
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's generator


@compiled
def train_epoch(
    indptr: Array,
    indices: Array,
    classes: Array,
    soft_labels: tuple[Array, ...] | None,
    is_multilabel: bool,
    order: Array,
    rates: Array,
    dropout: float,
    noise: np.uint64,
    rivals: int,
    prior: Array,
    paces: Array,
    scratch: Array,
    table: Array,
    output: Array,
) -> None:
    """One pass of SGD. Each row's n-grams are drawn and fetched one step early, to hide the wait for memory.

    With more classes than `rivals`, a row's own meet only a run of that many, from a random start.
    """
    class_count, dim = output.shape
    hidden, gradient = np.zeros(dim, np.float32), np.zeros(dim, np.float32)
    scores, met = np.zeros(class_count, np.float32), np.arange(class_count).astype(np.uint32)
    truths = np.zeros(class_count, np.float32)
    kept, coming, coming_size = scratch[0], scratch[1], 0
    bar = np.uint64(dropout * 2.0**32)
    for step in range(-1, len(order)):
        kept, coming, size, coming_size = coming, kept, coming_size, 0
        if step + 3 < len(order):
            prefetch(indptr, order[step + 3])
            prefetch(classes, order[step + 3])
            for at in range(indptr[order[step + 2]], indptr[order[step + 2] + 1], 16):
                prefetch(indices, at)
        if step + 1 < len(order):
            for j in indices[indptr[order[step + 1]] : indptr[order[step + 1] + 1]]:
                noise = noise * _MULTIPLIER + _INCREMENT
                coming[np.uint32(coming_size)] = j
                coming_size += int((noise >> np.uint64(32)) >= bar)
            for j in coming[:coming_size]:
                prefetch(table, j)
                prefetch(paces, j)
        if size == 0:
            continue

        share = np.float32(1 / size)
        for d in range(dim):
            hidden[d] = gradient[d] = 0
        for j in kept[:size]:
            for d in range(dim):
                hidden[d] += table[j, d] * share
        row, count, first = order[step], min(class_count, rivals), 0
        if count < class_count:
            first = np.int64(noise >> np.uint64(33)) % class_count
            for at in range(count):
                met[at] = (first + at) % class_count
        for at in range(row, row + 1) if soft_labels is None else range(soft_labels[0][row], soft_labels[0][row + 1]):
            own = classes[at] if soft_labels is None else soft_labels[1][at]
            truths[own] = 1 if soft_labels is None else soft_labels[2][at]
            if class_count > rivals and (own - first) % class_count >= rivals:
                met[count] = own
                count += 1
        top = np.float32(-np.inf)
        for k in met[:count]:
            score = prior[k]
            for d in range(dim):
                score += output[k, d] * hidden[d]
            scores[k] = score
            top = score if score > top else top
        total = np.float32(is_multilabel)
        for k in met[:count]:
            if is_multilabel:
                scores[k] = 1 / (1 + math.exp(-scores[k]))
            else:
                scores[k] = math.exp(scores[k] - top)
                total += scores[k]
        if soft_labels is None and scores[classes[row]] > _SURE * total:
            truths[classes[row]] = 0
            continue

        rate = rates[0] + (rates[1] - rates[0]) * step / len(order)
        for k in met[:count]:
            error = np.float32(rate * (truths[k] - scores[k] / total))
            truths[k] = 0
            for d in range(dim):
                gradient[d] += error * output[k, d]
                output[k, d] += error * hidden[d]
        for j in kept[:size]:
            pace = paces[j]
            for d in range(dim):
                table[j, d] += gradient[d] * pace


@compiled
def class_entropies(
    indptr: Array, indices: Array, by_class: Array, class_bounds: Array, balance: Array, features: int
) -> Array:
    """The entropy of each n-gram's classes, as if all were of one size, without a table of n-grams × classes."""
    hits, met = np.zeros(features, np.int32), np.zeros(features + 1, np.uint32)
    totals, sums = np.zeros(features), np.zeros(features)
    smoothing = 1 / len(balance)
    unmet = smoothing * math.log(smoothing)
    for k in range(len(class_bounds) - 1):
        count = 0
        for row in by_class[class_bounds[k] : class_bounds[k + 1]]:
            for j in indices[indptr[row] : indptr[row + 1]]:
                met[count] = j
                count += int(hits[j] == 0)
                hits[j] += 1
        for j in met[:count]:
            mass = hits[j] * balance[k] + smoothing
            totals[j] += mass - smoothing
            sums[j] += mass * math.log(mass) - unmet
            hits[j] = 0
    for j in range(features):
        total = totals[j] + len(balance) * smoothing
        sums[j] = math.log(total) - (sums[j] + len(balance) * unmet) / total
    return sums
