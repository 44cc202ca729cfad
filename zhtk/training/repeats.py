"""Texts that are repeated too often to be held out."""

from collections.abc import Sequence

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import excerpt, plural
from zhtk.runtime.notes import note

_LEAST_REPEATS = 5  # times as many as the usual text has
_LEAST_SHARE = 0.02  # of its class


def is_repeated_often(classes: Array, groups: Array, texts: Sequence[str]) -> Array:
    """The rows of texts so frequent that one of them would swamp a held-out part, and decide its score."""
    _, first_row, group_of_row, sizes = np.unique(groups, True, True, True)
    class_sizes = np.bincount(classes + 1)[classes[first_row] + 1]
    is_frequent = (sizes >= _LEAST_REPEATS * np.median(sizes)) & (sizes > _LEAST_SHARE * class_sizes)
    if is_frequent.any():
        commonest = (sizes * is_frequent).argmax()
        others = f", and {plural(int(is_frequent.sum()) - 1, 'other text')} often" * bool(is_frequent.sum() > 1)
        note(
            f"'{excerpt(texts[first_row[commonest]], 20)}' occurs {sizes[commonest]:,} times{others}. Such repeats "
            "are trained on, but never held out. zhtk dedup removes them"
        )
    return np.asarray(is_frequent[group_of_row])
