"""Growing a tree on features that a row has or lacks.

Such a tree is deep, as each split takes only a few rows from a node. scikit-learn visits all of the node's rows at
every split. Here a split costs only as much as the rows that have its feature.
"""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, inlined

_SEARCH_COST = 6  # of looking for a feature in a row, against a step along the feature's list of rows
_TRIES_A_CANDIDATE = 10
_DRAWS = 5


@inlined
def _holders(
    feature: int,
    node: int,
    members: Array,
    node_of: Array,
    rows: tuple[Array, Array],
    columns: tuple[Array, Array],
    found: Array,
) -> int:
    """Put the node's rows that have the feature in `found`, and return their number."""
    count = 0
    if columns[0][feature + 1] - columns[0][feature] < _SEARCH_COST * len(members):
        for row in columns[1][columns[0][feature] : columns[0][feature + 1]]:
            found[count] = row
            count += node_of[row] == node
        return count
    for row in members:
        has_it = False
        for other in rows[1][rows[0][row] : rows[0][row + 1]]:
            has_it |= other == feature
        found[count] = row
        count += has_it
    return count


@inlined
def _rare_feature(features: Array, bounds: Array, random: np.random.Generator) -> int:
    """The rarest of a few. Common ones would scatter the rows before any telling word is met."""
    rarest, least = 0, bounds[-1] + 1
    for _ in range(_DRAWS):
        feature = features[int(random.random() * len(features))]
        if bounds[feature + 1] - bounds[feature] < least:
            rarest, least = feature, bounds[feature + 1] - bounds[feature]
    return rarest


@compiled
def grow_tree(
    rows: tuple[Array, Array],
    columns: tuple[Array, Array],
    classes: Array,
    weights: Array,
    class_count: int,
    candidates: int,
    max_depth: int,
    min_leaf: int,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Returns each node's feature and two children, or -1 for a leaf; and the leaf of each row with a weight, or -1.

    A node's candidate features are drawn from its own rows, so that few are wasted on features that it lacks.
    """
    members = np.flatnonzero(weights).astype(np.uint32)  # each node's are a stretch of these
    place_of, found = np.zeros(len(classes), np.uint32), np.zeros(len(classes) + 1, np.uint32)
    node_of, nodes = np.full(len(classes), -1, np.int32), np.full((2 * len(members), 3), -1, np.int32)
    for place, row in enumerate(members):
        place_of[row], node_of[row] = place, 0
    totals, having = np.zeros(class_count), np.zeros(class_count)
    waiting, node_count = [(0, 0, len(members), 0)], 1
    while waiting:
        node, start, end, depth = waiting.pop()
        mark = node  # in `node_of`, for all the nodes that the rows without each feature pass through
        totals[:] = 0
        for row in members[start:end]:
            totals[classes[row]] += weights[row]
        while depth < max_depth and np.count_nonzero(totals > 1e-6) > 1:
            best, best_purity, tried, whole = -1, 0.0, 0, totals.sum()
            for _ in range(_TRIES_A_CANDIDATE * candidates):
                row = members[start + int(random.random() * (end - start))]
                if tried == candidates or rows[0][row] == rows[0][row + 1]:
                    continue
                feature = _rare_feature(rows[1][rows[0][row] : rows[0][row + 1]], columns[0], random)
                count = _holders(feature, mark, members[start:end], node_of, rows, columns, found)
                if min(count, end - start - count) < min_leaf:
                    continue
                tried += 1
                having[:] = 0
                for row in found[:count]:
                    having[classes[row]] += weights[row]
                share, inside, outside = 0.0, 0.0, 0.0
                for k in range(class_count):
                    share += having[k]
                    inside += having[k] ** 2
                    outside += (totals[k] - having[k]) ** 2
                purity = inside / share + outside / (whole - share)  # Gini's
                if purity > best_purity:
                    best, best_purity = feature, purity
            if best < 0:
                break
            count = _holders(best, mark, members[start:end], node_of, rows, columns, found)
            for row in found[:count]:
                end -= 1
                other = members[end]
                members[place_of[row]], members[end] = other, row
                place_of[other], place_of[row] = place_of[row], end
                node_of[row] = node_count + 1
                totals[classes[row]] -= weights[row]
            nodes[node] = best, node_count, node_count + 1
            waiting.append((node_count + 1, end, end + count, depth + 1))
            node, node_count, depth = node_count, node_count + 2, depth + 1
        node_of[members[start:end]] = node
    return nodes[:node_count].copy(), node_of
