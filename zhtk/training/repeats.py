"""Finds the texts that are repeated too often to be held out."""

from collections.abc import Sequence

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import excerpt, plural
from zhtk.runtime.notes import note

# A text is frequent if it has this many times the median number of copies, and is this share of its class.
_MIN_TIMES_MEDIAN = 5
_MIN_SHARE_OF_CLASS = 0.02


def is_repeated_often(classes: Array, groups: Array, texts: Sequence[str]) -> Array:
    """Return a mask of the rows whose text is so frequent that, if held out, it alone would decide the score."""
    _, first_row, group_of_row, copies = np.unique(groups, return_index=True, return_inverse=True, return_counts=True)
    class_sizes = np.bincount(classes + 1)[classes[first_row] + 1]  # unlabelled rows have the class -1
    is_frequent = (copies >= _MIN_TIMES_MEDIAN * np.median(copies)) & (copies > _MIN_SHARE_OF_CLASS * class_sizes)
    if is_frequent.any():
        commonest = (copies * is_frequent).argmax()
        message = f"'{excerpt(texts[first_row[commonest]], 20)}' occurs {copies[commonest]:,} times"
        if other_count := int(is_frequent.sum()) - 1:
            message += f", and the rows repeat {plural(other_count, 'other text')} often too"
        note(f"{message}. Such rows are trained on, but not tested on. To remove the copies, use zhtk dedup")
    return np.asarray(is_frequent[group_of_row])
