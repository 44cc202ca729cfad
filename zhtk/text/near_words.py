"""The known words within two edits of a word, by SymSpell's method: such words share a form with letters deleted.

Its own index takes seconds to build, in Python. This one is built for all words at once.
"""

from functools import cache
from itertools import combinations

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.lazy import import_extra
from zhtk.text.english import word_counts
from zhtk.text.scripts import EXTRA

_PREFIX = 7  # letters that are indexed. The distance is then checked on whole words
_WORD_BITS = 20
_KEPT = [kept for size in (_PREFIX, _PREFIX - 1, _PREFIX - 2) for kept in combinations(range(_PREFIX), size)]
# Each way to delete letters, as the worth of each place in a number of five bits a letter.
_WORTHS = np.array([[32 ** kept.index(at) if at in kept else 0 for kept in _KEPT] for at in range(_PREFIX)], np.float64)


def _forms(words: list[str]) -> Array:
    letters = np.array(words, f"S{_PREFIX}").view(np.uint8).reshape(-1, _PREFIX) & 31
    return np.asarray((letters @ _WORTHS).astype(np.int64) << _WORD_BITS)


@cache
def _index() -> tuple[list[str], Array]:
    words = list(filter(str.isascii, word_counts()))
    return words, np.sort(_forms(words) | np.arange(len(words))[:, None], axis=None)


def nearest_words(word: str, most_edits: int) -> list[str]:
    """Those at the least distance, the commonest first."""
    (words, index), distance = _index(), import_extra("editdistpy", EXTRA).damerau_osa.distance
    forms = np.unique(_forms([word])[0, : 1 + _PREFIX if most_edits == 1 else None])
    spans = zip(*np.searchsorted(index, [forms, forms + (1 << _WORD_BITS)]).tolist(), strict=True)
    numbers = np.unique(np.concatenate([index[start:end] for start, end in spans]) & (1 << _WORD_BITS) - 1)
    found = {words[at]: edits for at in numbers.tolist() if (edits := distance(word, words[at], most_edits)) >= 0}
    least = min(found.values(), default=0)
    return sorted(
        (near for near, edits in found.items() if edits == least), key=word_counts().__getitem__, reverse=True
    )
