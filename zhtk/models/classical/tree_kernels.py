"""Holds the prediction loop of `tree` and `rf`. It is compiled because trees over text are thousands of nodes deep."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled


@compiled
def add_tree_votes(
    indptr: Array,
    indices: Array,
    values: Array,
    feature_count: int,
    roots: Array,
    nodes: Array,
    thresholds: Array,
    leaf_indptr: Array,
    leaf_classes: Array,
    leaf_probabilities: Array,
    votes: Array,
) -> None:
    """Send every row down every tree, and add the class probabilities of its leaf to `votes`.

    Args:
        indptr, indices, values: The rows, as a CSR matrix of rows × features.
        roots: The first node of each tree.
        nodes: Nodes × 3, for all trees: the feature, the left child and the right child. A leaf's feature is
            negative.
        thresholds: For each node, the highest value of its feature that goes left.
        leaf_indptr, leaf_classes, leaf_probabilities: A CSR matrix of nodes × classes. Only leaves have entries.
        votes: Rows × classes, updated in place.
    """
    dense_row = np.zeros(feature_count, np.float32)
    for root in roots:  # a tree at a time, which then stays in the processor's cache
        for row in range(len(votes)):
            for entry in range(indptr[row], indptr[row + 1]):
                dense_row[indices[entry]] = values[entry]
            node = np.uint32(root)
            while nodes[node, 0] >= 0:
                goes_left = dense_row[np.uint32(nodes[node, 0])] <= thresholds[node]
                node = np.uint32(nodes[node, 1]) if goes_left else np.uint32(nodes[node, 2])
            for entry in range(leaf_indptr[node], leaf_indptr[node + 1]):
                votes[row, leaf_classes[entry]] += leaf_probabilities[entry]
            for entry in range(indptr[row], indptr[row + 1]):
                dense_row[indices[entry]] = 0
