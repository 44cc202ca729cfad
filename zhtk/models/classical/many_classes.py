"""`linear` for hundreds or thousands of classes, where a table of n-grams × classes would grow with their square.

An n-gram has weights only for the classes that it occurs in most. They start as naive Bayes' and go on by SGD.
"""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.models.base import Examples
from zhtk.runtime.compiled import compiled
from zhtk.runtime.notes import progress

_CLASSES_AN_NGRAM = 64
_BAYES_SMOOTHING = 0.003
_BAYES_SCALE = 3.0
_RATE = 4.0


def sparse_table(rows: Sparse, size: int, examples: Examples, bias: Array, bayes: float, epochs: int) -> Sparse:
    """For each of the `size` n-grams, its classes and its weights in them. `rows` have unit length."""
    count = examples.class_count
    soft_labels = examples.targets
    table = Sparse.from_scipy(rows.to_scipy(size).T @ soft_labels.to_scipy(count))
    masses = table.values * (examples.sizes.mean() / examples.sizes).astype(np.float32)[table.indices]
    table = table._replace(values=np.log1p(masses / _BAYES_SMOOTHING) * np.float32(bayes * _BAYES_SCALE))
    places = np.empty(len(masses), np.int64)
    places[np.lexsort((-masses, table.row_of_entry))] = np.arange(len(masses)) - table.indptr[table.row_of_entry]
    table = table.select(places < _CLASSES_AN_NGRAM)
    random = np.random.default_rng(examples.seed)
    for epoch in range(epochs):
        progress("fitting", epoch, epochs)
        order, rate = random.permutation(len(examples)), _RATE * (1 - epoch / epochs)
        _descend(*rows, *soft_labels, not examples.labelling.is_exclusive, order, rate, bias, *table)
    return table


@compiled
def _descend(
    indptr: Array,
    indices: Array,
    values: Array,
    label_indptr: Array,
    label_indices: Array,
    soft_labels: Array,
    is_multilabel: bool,
    order: Array,
    rate: float,
    bias: Array,
    table_indptr: Array,
    classes: Array,
    weights: Array,
) -> None:
    """One pass on the log loss. A row meets only the classes that its n-grams have weights for."""
    scores, met = np.zeros(len(bias), np.float32), np.zeros(len(bias) + 1, np.uint32)
    is_met = np.zeros(len(bias), np.bool_)
    for row in order:
        count = 0
        for at in range(indptr[row], indptr[row + 1]):
            for entry in range(np.uint64(table_indptr[indices[at]]), np.uint64(table_indptr[indices[at] + 1])):
                k = np.uint32(classes[entry])
                met[count] = k
                count += int(not is_met[k])
                is_met[k] = True
                scores[k] += weights[entry] * values[at]
        top = np.float32(0)
        for k in met[:count]:
            top = scores[k] if scores[k] > top else top
        total = 1.0 if is_multilabel else (len(bias) - count) * math.exp(-top)
        for k in met[:count]:
            if is_multilabel:
                scores[k] = 1 / (1 + math.exp(-scores[k] - bias[k]))
            else:
                scores[k] = math.exp(scores[k] - top)
                total += scores[k]
        for at in range(label_indptr[row], label_indptr[row + 1]):
            scores[label_indices[at]] -= soft_labels[at] * total * is_met[label_indices[at]]
        for at in range(indptr[row], indptr[row + 1]):
            step = np.float32(rate * values[at] / total)
            for entry in range(np.uint64(table_indptr[indices[at]]), np.uint64(table_indptr[indices[at] + 1])):
                weights[entry] -= step * scores[np.uint32(classes[entry])]
        for k in met[:count]:
            scores[k], is_met[k] = 0, False
