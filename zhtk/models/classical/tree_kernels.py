"""The inner loop of `tree` and `rf`. Trees over text are thousands of nodes deep."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled


@compiled
def vote(
    indptr: Array,
    indices: Array,
    values: Array,
    size: int,
    roots: Array,
    nodes: Array,
    thresholds: Array,
    leaf_indptr: Array,
    leaf_classes: Array,
    leaf_shares: Array,
    votes: Array,
) -> None:
    dense = np.zeros(size, np.float32)
    for root in roots:  # a tree at a time, which then stays in the processor's cache
        for row in range(len(votes)):
            for at in range(indptr[row], indptr[row + 1]):
                dense[indices[at]] = values[at]
            node = np.uint32(root)
            while nodes[node, 0] >= 0:
                goes_left = dense[np.uint32(nodes[node, 0])] <= thresholds[node]
                node = np.uint32(nodes[node, 1]) if goes_left else np.uint32(nodes[node, 2])
            for at in range(leaf_indptr[node], leaf_indptr[node + 1]):
                votes[row, leaf_classes[at]] += leaf_shares[at]
            for at in range(indptr[row], indptr[row + 1]):
                dense[indices[at]] = 0
