"""The inner loop of `fasttext`."""

import numpy as np

from zhtk.arrays import Array
from zhtk.compiled import compiled


@compiled
def train_epoch(bounds, columns, classes, order, table, output, prior, first_rate, last_rate, dropout, noise):
    class_count, dim = output.shape
    hidden = np.zeros(dim, np.float32)
    gradient = np.zeros(dim, np.float32)
    scores = np.zeros(class_count, np.float32)
    kept = np.zeros((bounds[1:] - bounds[:-1]).max() + 1, np.uint32)
    bar = np.uint64(dropout * 2**32)
    for step, row in enumerate(order):
        size = 0
        for at in range(bounds[row], bounds[row + 1]):
            noise = noise * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            kept[size] = columns[at]
            size += (noise >> np.uint64(32)) >= bar
        if size == 0:
            continue
        share = np.float32(1 / size)
        hidden[:] = 0
        for j in kept[:size]:
            for d in range(dim):
                hidden[d] += table[j, d]
        for d in range(dim):
            hidden[d] *= share
        for k in range(class_count):
            total = prior[k]
            for d in range(dim):
                total += output[k, d] * hidden[d]
            scores[k] = total
        top = scores.max()
        for k in range(class_count):
            scores[k] = np.exp(scores[k] - top)
        total = scores.sum()
        if scores[classes[row]] > 0.999 * total:
            continue
        rate = first_rate + (last_rate - first_rate) * step / len(order)
        gradient[:] = 0
        for k in range(class_count):
            error = np.float32(rate * ((k == classes[row]) - scores[k] / total))
            for d in range(dim):
                gradient[d] += error * output[k, d] * share
                output[k, d] += error * hidden[d]
        for j in kept[:size]:
            for d in range(dim):
                table[j, d] += gradient[d]
