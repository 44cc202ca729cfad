"""What a model may keep of an n-gram that one text alone holds, and that could therefore identify its author.

Only what says nothing by itself: a character, or an ordinary word. Longer runs could be chained back into the row, and
a number or a name could be looked up. Copies of one text count once: see `copies.py`.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np

from zhtk.core.arrays import Array, is_among
from zhtk.core.han import FIRST_CJK, WIDE
from zhtk.core.hashing import family_of, lengths_of
from zhtk.core.rows import Rows
from zhtk.features.ngrams.counting import Family, count, parts_of
from zhtk.text.segmenter import Segmenter, is_dictionary_word

_MOST_CHARACTERS = 500_000  # with more text than this, one row's words add nothing to a model
_LONGEST_WORD = 4
_LETTERS = rf"[^\W\d_{WIDE}]{{1,16}}"
# Words of a spaced script that stand beside each other, as a user name or an address's part does not.
_PROSE = re.compile(rf"(?<!\S){_LETTERS}(?: {_LETTERS})+(?=[.,!?;:]?(?!\S))")


def may_keep(keys: Array, text_counts: Array, rows: Rows, families: Sequence[Family]) -> Array:
    """Return whether a model may keep each n-gram, given the number of different texts that hold it."""
    is_kept: Array = text_counts > 1
    if not is_kept.all() and (words := ordinary_words(rows)):
        is_kept |= is_among(keys, keys_of_words(words, families))
    # Three digits in a row recur by chance, and together they would show which numbers were seen.
    return is_kept & ~is_among(keys, _digit_keys(tuple(families)))


def ordinary_words(rows: Rows) -> list[str]:
    """The rows' characters, their dictionary words, and the words of their running prose."""
    if (lengths_of(rows.texts).sum() or sum(map(len, rows.spaced))) > _MOST_CHARACTERS:
        return []
    text = "\n".join(rows.spaced)
    cut = Segmenter().cut(rows.texts) if rows.tokens is None else rows.tokens
    words = {word for word in set(chain.from_iterable(cut)) if 1 < len(word) <= _LONGEST_WORD and word >= FIRST_CJK}
    prose = " ".join(_PROSE.findall(text)).split()
    return [*set(text), *filter(is_dictionary_word, words), *set(prose)]


def keys_of_words(words: list[str], families: Sequence[Family]) -> Array:
    """The sorted keys of the n-grams within each word, but for letter triples, which chain."""
    inner = [family._replace(edges=False) for family in families]
    keys = np.concatenate([count(part, inner).indices for part in parts_of(Rows(words, [[word] for word in words]))])
    is_whole = np.array([family.level != "letter" for family in families])[family_of(keys)]
    return np.unique(keys[is_whole])


@cache
def _digit_keys(families: tuple[Family, ...]) -> Array:
    if all(family.level != "letter" for family in families):
        return np.zeros(0, np.int64)
    keys = count(Rows([f"{number:03}" for number in range(1000)]), families).indices
    return np.unique(keys[np.array([family.level == "letter" for family in families])[family_of(keys)]])
