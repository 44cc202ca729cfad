"""Finds the rows that are copies of each other, so that they can be kept in the same split."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import fingerprints
from zhtk.core.rows import Rows

_BATCH_SIZE = 50_000  # rows whose tokens are joined at a time, to limit memory use


def fingerprints_of_rows(rows: Rows) -> Array:
    """Return the fingerprint of each row after the steps. It comes from the row's tokens, or else from its text."""
    batches = (rows.slice_rows(start, start + _BATCH_SIZE) for start in range(0, max(len(rows), 1), _BATCH_SIZE))
    return np.concatenate([fingerprints(batch.spaced_texts) for batch in batches])


def merge_groups(groups: Array, after_steps: Array) -> Array:
    """Return each row's group number, after merging the groups whose rows share a fingerprint in `after_steps`.

    A merged group takes the smallest of the old group numbers. Rows that the steps have emptied are not copies of each
    other.
    """
    keys = np.where(after_steps == fingerprints([""])[0], groups, after_steps)
    if np.array_equal(keys, groups):
        return groups
    group_ids, key_ids = np.unique(groups, return_inverse=True)[1], np.unique(keys, return_inverse=True)[1]
    while True:
        merged = _minimum_by(_minimum_by(groups, key_ids), group_ids)
        if np.array_equal(merged, groups):
            return groups
        groups = merged


def _minimum_by(values: Array, ids: Array) -> Array:
    """Return, for each row, the smallest value among the rows that have the same id."""
    smallest = np.full(len(values), np.iinfo(values.dtype).max, values.dtype)
    np.minimum.at(smallest, ids, values)
    return np.asarray(smallest[ids])
