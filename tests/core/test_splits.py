"""Stratified splits that keep duplicates together."""

import numpy as np

from zhtk.core.splits import assign_splits


def test_split_is_stratified_and_keeps_groups():
    classes = np.repeat([0, 1, 2], [1000, 100, 1])
    groups = np.arange(1101) // 2
    parts = assign_splits(classes, groups, [0.8, 0.1, 0.1], seed=3)
    assert np.bincount(parts[:1000]).tolist() == [800, 100, 100]
    assert np.bincount(parts[1000:1100]).tolist() == [80, 10, 10]
    assert parts[-1] == 0
    assert (parts[:-1:2] == parts[1::2]).all()
    assert (parts != assign_splits(classes, groups, [0.8, 0.1, 0.1], seed=4)).any()
