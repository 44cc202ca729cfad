"""Stratified, seeded splits that keep duplicates on one side."""

from collections.abc import Sequence

import numpy as np

from zhtk.core.arrays import Array, offsets, run_lengths, run_starts


def split(classes: Array, groups: Array, shares: Sequence[float], seed: int, stays: Array | None = None) -> Array:
    """Each row's part. The first gets some of every class, however small, and the rows that `stays` flags."""
    is_free = np.ones(len(classes), bool) if stays is None else ~stays
    parts, free = np.zeros(len(classes), np.int64), classes[is_free] + 1
    if not len(free):
        return parts
    position, is_first, _ = _lay_out(free, groups[is_free], seed)
    # The other rows make up for those that stay, as far as they can and still leave the first part its half.
    later = np.cumsum(shares[:0:-1]) / sum(shares)
    stretch = np.bincount(classes + 1)[free] / np.bincount(free)[free]
    stretch = np.minimum(stretch, max(0.5 / later[-1], 1) if len(later) and later[-1] else 1)
    parts[is_free] = np.where(is_first, 0, (position[:, None] >= 1 - later * stretch[:, None]).sum(axis=1))
    return parts


def _lay_out(classes: Array, groups: Array, seed: int) -> tuple[Array, Array, Array]:
    """Shuffle the groups within each class. For each row: its group's place from 0 to 1 in the class,
    whether that group comes first, and its rank among all groups.
    """
    random = np.random.default_rng(seed)
    _, first_row, group_of_row, sizes = np.unique(groups, True, True, True)
    order = np.lexsort((random.random(len(sizes)), classes[first_row]))
    sizes = sizes[order]
    starts = run_starts(classes[first_row][order])
    class_of_group = np.repeat(np.arange(len(starts)), run_lengths(starts, len(order)))
    before = offsets(sizes)[:-1]
    # A random start rounds each class up or down fairly, so small classes reach every part.
    within = before - before[starts][class_of_group] + random.random(len(starts))[class_of_group] * sizes
    position = within / np.add.reduceat(sizes, starts)[class_of_group]
    is_first = np.zeros(len(order), bool)
    is_first[starts] = True
    rank = np.argsort(order)[group_of_row]
    return position[rank], is_first[rank], rank


def folds(classes: Array, groups: Array, count: int, seed: int) -> Array:
    """Each row's fold. Groups are dealt out in turn, so each class spreads over as many folds as it can."""
    return _lay_out(classes, groups, seed)[2] % count
