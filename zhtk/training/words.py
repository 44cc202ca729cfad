"""The words that a model keeps in readable form, so that `explain` can name its strongest ones."""

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hashing import lengths_of
from zhtk.features.copies import count_texts
from zhtk.models.base import Examples
from zhtk.text.segmenter import Segmenter

_MOST_ROWS = 5000
_MOST_CHARACTERS = 200_000
_LONGEST_ROW = 1000
_MOST_WORDS = 10_000


def common_words(examples: Examples, is_trained: Array) -> list[str]:
    """From a sample that takes the classes in turn. Numbers and one row's words stay out: they may name a person."""
    at = np.flatnonzero(is_trained)
    classes = examples.classes[at] + 1  # the unlabelled rows take a turn too
    order = np.argsort(classes, kind="stable")
    place_in_class = np.arange(len(order)) - offsets(np.bincount(classes))[classes[order]]
    sample = at[order][np.argsort(place_in_class, kind="stable")[:_MOST_ROWS]]
    rows = examples.rows
    chosen = list(dict(zip(examples.groups[sample].tolist(), sample.tolist(), strict=True)).values())
    rows = rows.take(chosen)
    rows = rows.between(
        0, int(np.searchsorted(np.cumsum(lengths_of(rows.texts).clip(max=_LONGEST_ROW)), _MOST_CHARACTERS))
    )
    if rows.tokens is None:
        cut = Segmenter().cut([text[:_LONGEST_ROW] for text in rows.texts])
    else:
        cut = [tokens[:_LONGEST_ROW] for tokens in rows.tokens]
    counts = count_texts(cut, rows)
    return sorted(word for word, count in counts.most_common(_MOST_WORDS) if count > 1 and word.isalpha())
