"""Divides rows into splits or folds. The division is stratified by class, and keeps copies of a text together."""

from collections.abc import Sequence

import numpy as np

from zhtk.core.arrays import Array, offsets, run_lengths, run_starts


def assign_splits(
    classes: Array, groups: Array, shares: Sequence[float], seed: int, train_only: Array | None = None
) -> Array:
    """Return each row's split, as an index into `shares`. Split 0 is for training.

    `classes` has each row's class number, or -1 if it is unlabelled. Rows with the same number in `groups` stay
    together. Split 0 gets some rows of every class, however small, and all the rows where `train_only` is true.
    """
    is_free = np.ones(len(classes), bool) if train_only is None else ~train_only
    splits = np.zeros(len(classes), np.int64)
    free_classes = classes[is_free] + 1  # bincount does not accept -1
    if not len(free_classes):
        return splits
    position, is_first, _ = _shuffle_groups(free_classes, groups[is_free], seed)
    # The held-out splits take the end of each class. These are the shares of the last split, the last two, and so on.
    held_out_shares = np.cumsum(shares[:0:-1]) / sum(shares)
    # A row is "free" if it is not train-only. To compensate for a class's train-only rows, more of its free rows are
    # held out, up to half of the free rows.
    scale = np.bincount(classes + 1)[free_classes] / np.bincount(free_classes)[free_classes]
    max_scale = max(0.5 / held_out_shares[-1], 1) if len(held_out_shares) and held_out_shares[-1] else 1
    scale = np.minimum(scale, max_scale)
    bounds_passed = (position[:, None] >= 1 - held_out_shares * scale[:, None]).sum(axis=1)
    splits[is_free] = np.where(is_first, 0, bounds_passed)
    return splits


def _shuffle_groups(classes: Array, groups: Array, seed: int) -> tuple[Array, Array, Array]:
    """Sort the groups by class, and shuffle them within each class.

    Return three arrays, with one item for each row: its group's position in the class, from 0 to 1; whether its group
    is the first of the class; and its group's rank among all the groups.
    """
    random = np.random.default_rng(seed)
    _, first_row, group_of_row, sizes = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    order = np.lexsort((random.random(len(sizes)), classes[first_row]))
    sizes = sizes[order]
    starts = run_starts(classes[first_row][order])
    class_of_group = np.repeat(np.arange(len(starts)), run_lengths(starts, len(order)))
    rows_before = offsets(sizes)[:-1]
    # A random start rounds each class up or down fairly, so that small classes can reach every split.
    rows_before_in_class = (
        rows_before - rows_before[starts][class_of_group] + random.random(len(starts))[class_of_group] * sizes
    )
    position = rows_before_in_class / np.add.reduceat(sizes, starts)[class_of_group]
    is_first = np.zeros(len(order), bool)
    is_first[starts] = True
    rank = np.argsort(order)[group_of_row]
    return position[rank], is_first[rank], rank


def assign_folds(classes: Array, groups: Array, count: int, seed: int) -> Array:
    """Return each row's fold, from 0 to `count - 1`. Rows with the same number in `groups` stay together.

    Groups are assigned to the folds in turn (round-robin), so each class spreads over as many folds as it can.
    """
    _, _, rank = _shuffle_groups(classes, groups, seed)
    return rank % count
