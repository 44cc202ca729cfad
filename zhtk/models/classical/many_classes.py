"""Fits `linear` on hundreds or thousands of classes, where a full table of n-grams × classes would be too large.

An n-gram has weights only for the classes that it occurs in most. The weights start as those of naive Bayes, and
SGD then trains them further.
"""

import math

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.models.base import Examples
from zhtk.runtime.compiled import compiled
from zhtk.runtime.notes import progress

_MAX_CLASSES_PER_NGRAM = 64  # classes for which one n-gram keeps a weight
_BAYES_SMOOTHING = 0.003  # the additive smoothing (alpha) of naive Bayes
_BAYES_SCALE = 3.0  # multiplies the naive Bayes weights that SGD starts from
_LEARNING_RATE = 4.0  # in the first epoch. It falls linearly towards zero


def fit_sparse_table(
    rows: Sparse, ngram_count: int, examples: Examples, bias: Array, bayes_weight: float, epochs: int
) -> Sparse:
    """Fit and return a sparse table of weights, n-grams × classes.

    `rows` is rows × n-grams, and each row has unit length. `bias` is fixed, and used only with several labels a
    row.
    """
    class_count = examples.class_count
    soft_labels = examples.targets
    table = Sparse.from_scipy(rows.to_scipy(ngram_count).T @ soft_labels.to_scipy(class_count))
    balanced_sums = (
        table.values * (examples.class_sizes.mean() / examples.class_sizes).astype(np.float32)[table.indices]
    )
    table = table._replace(values=np.log1p(balanced_sums / _BAYES_SMOOTHING) * np.float32(bayes_weight * _BAYES_SCALE))
    # Rank each n-gram's classes, most frequent first, and keep the top ones.
    ranks = np.empty(len(balanced_sums), np.int64)
    ranks[np.lexsort((-balanced_sums, table.row_of_entry))] = (
        np.arange(len(balanced_sums)) - table.indptr[table.row_of_entry]
    )
    table = table.select_entries(ranks < _MAX_CLASSES_PER_NGRAM)
    random = np.random.default_rng(examples.seed)
    for epoch in range(epochs):
        progress("fitting", epoch, epochs)
        order = random.permutation(len(examples))
        lr = _LEARNING_RATE * (1 - epoch / epochs)
        _sgd_epoch(*rows, *soft_labels, not examples.labelling.is_single_label, order, lr, bias, *table)
    return table


@compiled
def _sgd_epoch(
    indptr: Array,
    indices: Array,
    values: Array,
    label_indptr: Array,
    label_indices: Array,
    label_values: Array,
    is_multilabel: bool,
    order: Array,
    lr: float,
    bias: Array,
    table_indptr: Array,
    table_classes: Array,
    table_weights: Array,
) -> None:
    """Run one epoch of SGD on the log loss, and update `table_weights` in place.

    A row is scored only for the classes that its n-grams have weights for. In the softmax, every other class has
    logit 0.

    Args:
        indptr, indices, values: The rows, as a CSR matrix of rows × n-grams.
        label_indptr, label_indices, label_values: The targets, as a CSR matrix of rows × classes.
        is_multilabel: Whether to use a sigmoid for each class, instead of a softmax.
        order: The row numbers, in the order to visit them.
        bias: For each class, what is added to its logit before a sigmoid.
        table_indptr, table_classes, table_weights: The table, as a CSR matrix of n-grams × classes.
    """
    scores, candidates = np.zeros(len(bias), np.float32), np.zeros(len(bias) + 1, np.uint32)
    is_candidate = np.zeros(len(bias), np.bool_)
    for row in order:
        candidate_count = 0
        for i in range(indptr[row], indptr[row + 1]):
            for entry in range(np.uint64(table_indptr[indices[i]]), np.uint64(table_indptr[indices[i] + 1])):
                k = np.uint32(table_classes[entry])
                candidates[candidate_count] = k
                candidate_count += int(not is_candidate[k])
                is_candidate[k] = True
                scores[k] += table_weights[entry] * values[i]
        max_logit = np.float32(0)
        for k in candidates[:candidate_count]:
            max_logit = scores[k] if scores[k] > max_logit else max_logit
        total = 1.0 if is_multilabel else (len(bias) - candidate_count) * math.exp(-max_logit)
        for k in candidates[:candidate_count]:
            if is_multilabel:
                scores[k] = 1 / (1 + math.exp(-scores[k] - bias[k]))
            else:
                scores[k] = math.exp(scores[k] - max_logit)
                total += scores[k]
        # After this, `scores / total` is the gradient: probability minus target.
        for i in range(label_indptr[row], label_indptr[row + 1]):
            scores[label_indices[i]] -= label_values[i] * total * is_candidate[label_indices[i]]
        for i in range(indptr[row], indptr[row + 1]):
            step = np.float32(lr * values[i] / total)
            for entry in range(np.uint64(table_indptr[indices[i]]), np.uint64(table_indptr[indices[i] + 1])):
                table_weights[entry] -= step * scores[np.uint32(table_classes[entry])]
        for k in candidates[:candidate_count]:
            scores[k], is_candidate[k] = 0, False
