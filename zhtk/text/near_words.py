"""Finds the known English words within two edits of a word.

It uses SymSpell's method: two such words become equal when up to two letters are deleted from each. So the index holds
a key for every way to delete up to two letters from every known word. SymSpell's own index takes seconds to build in
Python. This one is built for all words at once, with NumPy.
"""

from functools import cache
from itertools import combinations

import numpy as np

from zhtk.core.arrays import Array
from zhtk.runtime.lazy import import_extra
from zhtk.text.english import word_counts
from zhtk.text.spaced_languages import ENGLISH_EXTRA

_PREFIX_LENGTH = 7  # only this many letters are indexed. The distance is then checked on whole words
_WORD_BITS = 20  # the low bits of an index entry hold the word's number, and the high bits hold the key
# The positions of the letters that remain after each way to delete none, one or two letters, in that order.
_KEPT_POSITIONS = [
    kept for deleted in (0, 1, 2) for kept in combinations(range(_PREFIX_LENGTH), _PREFIX_LENGTH - deleted)
]
# A key is the remaining letters, read as a number in base 32. This matrix holds the place value of each letter, or 0
# if it is deleted. Its shape is (positions, ways to delete).
_PLACE_VALUES = np.array(
    [
        [32 ** kept.index(position) if position in kept else 0 for kept in _KEPT_POSITIONS]
        for position in range(_PREFIX_LENGTH)
    ],
    np.float64,
)


def _deletion_keys(words: list[str]) -> Array:
    """Return the keys of the words, with the shape (words, ways to delete). Their low bits are zero."""
    # `& 31` turns a to z into 1 to 26. Short words are padded with 0.
    letters = np.array(words, f"S{_PREFIX_LENGTH}").view(np.uint8).reshape(-1, _PREFIX_LENGTH) & 31
    return np.asarray((letters @ _PLACE_VALUES).astype(np.int64) << _WORD_BITS)


@cache
def _build_index() -> tuple[list[str], Array]:
    """Return the known words, and a sorted array that has one entry for each key of each word."""
    words = list(filter(str.isascii, word_counts()))
    return words, np.sort(_deletion_keys(words) | np.arange(len(words))[:, None], axis=None)


def nearest_words(word: str, max_edits: int) -> list[str]:
    """Return the known words that are the fewest edits from the word, the most common first. `max_edits` is 1 or 2."""
    words, index = _build_index()
    edit_distance = import_extra("editdistpy", ENGLISH_EXTRA).damerau_osa.distance
    keys = _deletion_keys([word])[0]
    if max_edits == 1:
        keys = keys[: 1 + _PREFIX_LENGTH]  # those that delete no letter or one
    keys = np.unique(keys)
    starts, ends = np.searchsorted(index, [keys, keys + (1 << _WORD_BITS)]).tolist()
    entries = np.concatenate([index[start:end] for start, end in zip(starts, ends, strict=True)])
    word_numbers = np.unique(entries & ((1 << _WORD_BITS) - 1))

    distances = {}
    for number in word_numbers.tolist():
        distance = edit_distance(word, words[number], max_edits)
        if distance >= 0:  # it is -1 above `max_edits`
            distances[words[number]] = distance
    min_distance = min(distances.values(), default=0)
    nearest = [candidate for candidate, distance in distances.items() if distance == min_distance]
    return sorted(nearest, key=word_counts().__getitem__, reverse=True)
