"""How much a text is like the training rows: the odds of its characters there, against their odds in Chinese at large.

Words of other scripts have no such background, and count only as seen or unseen. Pairs of characters that
the training rows share add to it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from zhtk.core.arrays import Array, offsets, run_lengths, run_starts, segment_sums, sort_and_count
from zhtk.core.han import is_named_cjk
from zhtk.core.hashing import GOLDEN, KEY_BITS, CharacterTable, code_points, hash_segments, lengths_of, mix
from zhtk.core.rows import Rows
from zhtk.features.copies import copy_groups
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.text.jieba_files import jieba_file

# These were chosen on the training rows of seven data sets, each against the others.
_BACKGROUND_SHARE = 0.1  # of the characters of any text
_LEAST_BACKGROUND = 2000  # as a count in jieba's dictionary, which has few traditional or spoken forms
_SEEN_WORD, _UNSEEN = 1.0, float(np.log(_BACKGROUND_SHARE))
_PAIR_WEIGHT = 0.25
_OTHER, _HAN = 1, 1 << 30
_TO_KEY = np.uint64(64 - KEY_BITS)


def _folded(character: str) -> int:
    if is_named_cjk(character):
        return ord(character) | _HAN
    return ord(character.lower()[0]) if character.isalpha() else _OTHER


_FOLDED = CharacterTable(_folded, np.uint32)


def _han_keys(points: Array) -> Array:
    return np.asarray(mix((points | _HAN) + GOLDEN) >> _TO_KEY).view(np.int64)


def _units(texts: list[str]) -> list[tuple[Array, Array]]:
    """The keys of Han characters, of other words and of Han pairs, each with the bounds of the rows."""
    points, bounds = _FOLDED[code_points("\n".join([*texts, ""]))], offsets(lengths_of(texts) + 1)
    han, letters = np.flatnonzero(points >= _HAN), np.flatnonzero((points > _OTHER) & (points < _HAN))
    starts = run_starts(letters - np.arange(len(letters)))
    words = (hash_segments(points[letters], run_lengths(starts, len(letters))) >> _TO_KEY).view(np.int64)
    seconds = han[1:][np.diff(han) == 1]
    pairs = (mix(points[seconds - 1] * GOLDEN + points[seconds]) >> _TO_KEY).view(np.int64)
    found = (_han_keys(points[han]), han), (words, letters[starts]), (pairs, seconds)
    return [(keys, np.searchsorted(at, bounds)) for keys, at in found]


@dataclass(frozen=True)
class Familiarity:
    keys: Array
    weights: Array  # log odds

    @classmethod
    def learn(cls, texts: list[str]) -> tuple["Familiarity", "Familiarity"]:
        """One for new texts, and one for these, which judges each as if it had been left out."""
        groups = copy_groups(Rows(texts))
        counted = [_rows_of_each(keys, bounds, groups) for keys, bounds in _units(texts)]
        (han, han_rows), (words, word_rows), (pairs, pair_rows) = counted
        # What one text alone holds may be a name.
        words, word_rows = words[word_rows > 1], word_rows[word_rows > 1]
        pairs, pair_rows = pairs[pair_rows > 1], pair_rows[pair_rows > 1]
        background_keys, shares = _background()
        at = background_keys.locate(han)
        expected = han_rows.sum() * np.where(at >= 0, shares[at], shares.min())
        keys, order = np.unique(np.concatenate([han, words, pairs]), return_index=True)

        def without(own: int) -> "Familiarity":
            odds = (1 - _BACKGROUND_SHARE) * (han_rows - own) / expected + _BACKGROUND_SHARE
            of_words = np.where(word_rows - own > 1, _SEEN_WORD, _UNSEEN)
            weights = np.concatenate([np.log(odds), of_words, _PAIR_WEIGHT * np.log(pair_rows - own)])
            return cls(keys, weights[order].astype(np.float32))

        return without(0), without(1)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys)

    def of(self, texts: list[str]) -> Array:
        """Evidence grows with a text's length, but its characters are far from independent: hence the root."""
        sums, sizes = np.zeros((2, len(texts)))
        for (keys, bounds), unseen in zip(_units(texts), (_UNSEEN, _UNSEEN, 0), strict=True):
            at = self._vocabulary.locate(keys)
            sums += segment_sums(np.where(at >= 0, self.weights[at], unseen), bounds, np.float64)
            sizes += np.diff(bounds) * bool(unseen)
        return np.asarray(sums / np.sqrt(np.maximum(sizes, 1)))


def _rows_of_each(keys: Array, bounds: Array, groups: Array) -> tuple[Array, Array]:
    """Return the distinct keys, and how many rows hold each. Rows of one group count once."""
    distinct, numbers = np.unique(keys, return_inverse=True)
    rows = np.repeat(groups, np.diff(bounds))
    pairs = sort_and_count(rows * len(distinct) + numbers)[0]
    return distinct, np.bincount(pairs % max(len(distinct), 1), minlength=len(distinct))


@cache
def _background() -> tuple[Vocabulary, Array]:
    """Each character's share, from the commoner words of jieba's dictionary."""
    entries = re.findall(rb"\n([^ ]++) (\d{3,})", jieba_file("dict.txt").read_bytes())
    words = [word.decode() for word, _ in entries]
    counts = np.repeat([int(count) for _, count in entries], lengths_of(words))
    keys, numbers = np.unique(_han_keys(code_points("".join(words))), return_inverse=True)
    return Vocabulary(keys), (np.bincount(numbers, counts) + _LEAST_BACKGROUND) / counts.sum()
