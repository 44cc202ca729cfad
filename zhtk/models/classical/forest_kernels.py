"""Holds the compiled code that grows one tree of `rf`, on features that are only present or absent.

Such a tree is deep, because each split takes only a few rows from a node. scikit-learn visits all of the node's
rows at every split. Here a split costs only as much as the rows that have its feature.
"""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.compiled import compiled, compiled_helper

_SEARCH_COST = 6  # searching one row for a feature costs about as much as this many steps along the feature's rows
_TRIES_PER_CANDIDATE = 10  # draws allowed for each candidate feature, as some features cannot split the node
_DRAWS_PER_FEATURE = 5  # a candidate feature is the rarest of this many


@compiled_helper
def _find_rows_with_feature(
    feature: int,
    node_tag: int,
    node_rows: Array,
    tag_of_row: Array,
    by_row: tuple[Array, Array],
    by_feature: tuple[Array, Array],
    matches: Array,
) -> int:
    """Write the node's rows that have `feature` at the start of `matches`, and return how many there are.

    It scans the feature's rows or the node's rows, whichever is cheaper. `node_rows` lists the node's rows, and
    `tag_of_row` holds `node_tag` for exactly those. `by_row` and `by_feature` are as in `grow_tree`.
    """
    count = 0
    if by_feature[0][feature + 1] - by_feature[0][feature] < _SEARCH_COST * len(node_rows):
        for row in by_feature[1][by_feature[0][feature] : by_feature[0][feature + 1]]:
            matches[count] = row
            count += tag_of_row[row] == node_tag
        return count
    for row in node_rows:
        has_it = False
        for other in by_row[1][by_row[0][row] : by_row[0][row + 1]]:
            has_it |= other == feature
        matches[count] = row
        count += has_it
    return count


@compiled_helper
def _draw_rare_feature(features: Array, feature_indptr: Array, random: np.random.Generator) -> int:
    """Draw a few of one row's `features`, and return the one that occurs in the fewest rows.

    Splits on common features would scatter the rows before any informative word is reached. `feature_indptr` is
    the indptr of the matrix of features × rows.
    """
    rarest, min_rows = 0, feature_indptr[-1] + 1
    for _ in range(_DRAWS_PER_FEATURE):
        feature = features[int(random.random() * len(features))]
        if feature_indptr[feature + 1] - feature_indptr[feature] < min_rows:
            rarest, min_rows = feature, feature_indptr[feature + 1] - feature_indptr[feature]
    return rarest


@compiled
def grow_tree(
    by_row: tuple[Array, Array],
    by_feature: tuple[Array, Array],
    classes: Array,
    weights: Array,
    class_count: int,
    candidates: int,
    max_depth: int,
    min_leaf: int,
    random: np.random.Generator,
) -> tuple[Array, Array]:
    """Grow one decision tree, depth first, by Gini impurity.

    A node's candidate features are drawn from its own rows, so none is wasted on a feature that the node lacks.
    After a split, the rows with the feature go on a stack, and the loop goes on with the rows without it.

    Args:
        by_row: (indptr, indices) of the CSR matrix of rows × features.
        by_feature: The same for its transpose, which lists the rows of each feature.
        classes: The class of each row.
        weights: The weight of each row. It is 0 for a row outside this tree's bootstrap sample.
        candidates: How many features to compare at each split.

    Returns:
        nodes: Nodes × 3: the feature, the child without it, and the child with it. A leaf has -1 in all three.
        node_of: The leaf of each row, or -1 for a row of weight 0.
    """
    sampled_rows = np.flatnonzero(weights).astype(np.uint32)  # each node's rows are one slice of this
    position_of = np.zeros(len(classes), np.uint32)  # where each row is in `sampled_rows`
    matches = np.zeros(len(classes) + 1, np.uint32)
    node_of = np.full(len(classes), -1, np.int32)
    nodes = np.full((2 * len(sampled_rows), 3), -1, np.int32)
    for position, row in enumerate(sampled_rows):
        position_of[row], node_of[row] = position, 0
    class_totals, matched_totals = np.zeros(class_count), np.zeros(class_count)
    stack = [(0, 0, len(sampled_rows), 0)]
    node_count = 1
    while stack:
        node, start, end, depth = stack.pop()
        # Rows that lack a split's feature keep this number in `node_of` until their leaf. That saves rewriting them.
        node_tag = node
        class_totals[:] = 0
        for row in sampled_rows[start:end]:
            class_totals[classes[row]] += weights[row]
        while depth < max_depth and np.count_nonzero(class_totals > 1e-6) > 1:
            best_feature, best_purity = -1, 0.0
            tried = 0
            total_weight = class_totals.sum()
            for _ in range(_TRIES_PER_CANDIDATE * candidates):
                row = sampled_rows[start + int(random.random() * (end - start))]
                if tried == candidates or by_row[0][row] == by_row[0][row + 1]:
                    continue
                feature = _draw_rare_feature(by_row[1][by_row[0][row] : by_row[0][row + 1]], by_feature[0], random)
                count = _find_rows_with_feature(
                    feature, node_tag, sampled_rows[start:end], node_of, by_row, by_feature, matches
                )
                if min(count, end - start - count) < min_leaf:
                    continue
                tried += 1
                matched_totals[:] = 0
                for row in matches[:count]:
                    matched_totals[classes[row]] += weights[row]
                matched_weight, matched_squares, other_squares = 0.0, 0.0, 0.0
                for k in range(class_count):
                    matched_weight += matched_totals[k]
                    matched_squares += matched_totals[k] ** 2
                    other_squares += (class_totals[k] - matched_totals[k]) ** 2
                # The higher this is, the lower the weighted Gini impurity of the two children.
                purity = matched_squares / matched_weight + other_squares / (total_weight - matched_weight)
                if purity > best_purity:
                    best_feature, best_purity = feature, purity
            if best_feature < 0:
                break
            count = _find_rows_with_feature(
                best_feature, node_tag, sampled_rows[start:end], node_of, by_row, by_feature, matches
            )
            # Swap the rows that have the feature to the end of the slice. They become the second child.
            for row in matches[:count]:
                end -= 1
                other = sampled_rows[end]
                sampled_rows[position_of[row]], sampled_rows[end] = other, row
                position_of[other], position_of[row] = position_of[row], end
                node_of[row] = node_count + 1
                class_totals[classes[row]] -= weights[row]
            nodes[node] = best_feature, node_count, node_count + 1
            stack.append((node_count + 1, end, end + count, depth + 1))
            node, node_count, depth = node_count, node_count + 2, depth + 1
        node_of[sampled_rows[start:end]] = node
    return nodes[:node_count].copy(), node_of
