"""Measures familiarity: how much a text resembles the training rows.

Familiarity is a sum of log odds. A Han character counts by how common it is in the training rows, against how common it
is in general Chinese (the background). A word of another script has no background, so it counts only as seen or unseen.
A pair of Han characters adds to the sum if several training rows hold it.
"""

import re
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets, run_lengths, run_starts, segment_sums, sort_and_count
from zhtk.core.han import is_named_cjk
from zhtk.core.hashing import GOLDEN_RATIO, KEY_BITS, CharacterTable, code_points, hash_segments, lengths_of, mix_bits
from zhtk.core.rows import Rows
from zhtk.features.copies import copy_groups
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.text.jieba_files import jieba_file

# The next five were tuned on the training rows of seven data sets, with the other sets as each one's off-topic text.
_BACKGROUND_SHARE = 0.1  # the share of an on-topic text's characters that are assumed to come from general Chinese
_BACKGROUND_SMOOTHING = 2000  # added to each character's count, as jieba has few traditional or spoken forms
_SEEN_WORD_WEIGHT = 1.0  # the log odds of a non-Han word that several training texts hold
_UNSEEN_WEIGHT = float(np.log(_BACKGROUND_SHARE))  # the log odds of an unknown character or word
_PAIR_WEIGHT = 0.25  # multiplies the log of the number of training texts that hold a pair of Han characters

_NOT_A_LETTER = 1  # the code of every character that is neither Han nor a letter
_HAN_FLAG = 1 << 30  # the bit that is set in the code of a Han character
_KEY_SHIFT = np.uint64(64 - KEY_BITS)  # shortens a 64-bit hash to a key


def _character_code(character: str) -> int:
    """Return a character's code point, in lower case or with `_HAN_FLAG` set, or else `_NOT_A_LETTER`."""
    if is_named_cjk(character):
        return ord(character) | _HAN_FLAG
    return ord(character.lower()[0]) if character.isalpha() else _NOT_A_LETTER


_CHARACTER_CODES = CharacterTable(_character_code, np.uint32)


def _han_keys(points: Array) -> Array:
    return np.asarray(mix_bits((points | _HAN_FLAG) + GOLDEN_RATIO) >> _KEY_SHIFT).view(np.int64)


def _feature_keys(texts: list[str]) -> list[tuple[Array, Array]]:
    """Return the keys of the texts' Han characters, of their other words, and of their pairs of Han characters.

    Each of the three is an array of keys, together with the offsets at which each text's keys start.
    """
    codes = _CHARACTER_CODES[code_points("\n".join([*texts, ""]))]
    text_bounds = offsets(lengths_of(texts) + 1)

    han_positions = np.flatnonzero(codes >= _HAN_FLAG)
    han_keys = _han_keys(codes[han_positions])

    letter_positions = np.flatnonzero((codes > _NOT_A_LETTER) & (codes < _HAN_FLAG))
    word_starts = run_starts(letter_positions - np.arange(len(letter_positions)))
    word_lengths = run_lengths(word_starts, len(letter_positions))
    word_keys = (hash_segments(codes[letter_positions], word_lengths) >> _KEY_SHIFT).view(np.int64)

    pair_ends = han_positions[1:][np.diff(han_positions) == 1]
    pair_keys = (mix_bits(codes[pair_ends - 1] * GOLDEN_RATIO + codes[pair_ends]) >> _KEY_SHIFT).view(np.int64)

    features = (han_keys, han_positions), (word_keys, letter_positions[word_starts]), (pair_keys, pair_ends)
    return [(keys, np.searchsorted(positions, text_bounds)) for keys, positions in features]


class Measurements(NamedTuple):
    """Holds the familiarity and the length of each of some texts."""

    familiarities: Array
    lengths: Array  # the number of Han characters and other words


@dataclass(frozen=True)
class Familiarity:
    """Holds the log odds of each feature of the training texts, and sums them for new texts."""

    keys: Array  # the sorted hashes of Han characters, other words and Han pairs
    weights: Array  # each key's log odds

    @classmethod
    def fit(cls, texts: list[str]) -> tuple["Familiarity", "Familiarity"]:
        """Return two measures learnt from these texts: one for new texts, and one for these same texts.

        The second treats each text as if it had been left out of training.
        """
        groups = copy_groups(Rows(texts))
        counted = [_document_frequencies(keys, bounds, groups) for keys, bounds in _feature_keys(texts)]
        (han, han_rows), (words, word_rows), (pairs, pair_rows) = counted
        # A word or pair that only one text holds is not kept, as it may be a name.
        words, word_rows = words[word_rows > 1], word_rows[word_rows > 1]
        pairs, pair_rows = pairs[pair_rows > 1], pair_rows[pair_rows > 1]
        background_keys, shares = _background_shares()
        columns = background_keys.locate(han)
        expected_han_rows = han_rows.sum() * np.where(columns >= 0, shares[columns], shares.min())
        keys, order = np.unique(np.concatenate([han, words, pairs]), return_index=True)

        def with_texts_left_out(left_out: int) -> "Familiarity":
            odds = (1 - _BACKGROUND_SHARE) * (han_rows - left_out) / expected_han_rows + _BACKGROUND_SHARE
            word_weights = np.where(word_rows - left_out > 1, _SEEN_WORD_WEIGHT, _UNSEEN_WEIGHT)
            weights = np.concatenate([np.log(odds), word_weights, _PAIR_WEIGHT * np.log(pair_rows - left_out)])
            return cls(keys, weights[order].astype(np.float32))

        return with_texts_left_out(0), with_texts_left_out(1)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys)

    def measure(self, texts: list[str]) -> Measurements:
        """Return the familiarity and the length of each text.

        The sum is divided by the square root of the length. A longer text gives more evidence, but its characters are
        far from independent.
        """
        sums, lengths = np.zeros((2, len(texts)))
        for (keys, bounds), unseen_weight in zip(
            _feature_keys(texts), (_UNSEEN_WEIGHT, _UNSEEN_WEIGHT, 0), strict=True
        ):
            columns = self._vocabulary.locate(keys)
            sums += segment_sums(np.where(columns >= 0, self.weights[columns], unseen_weight), bounds, np.float64)
            if unseen_weight:  # pairs add evidence, but no length
                lengths += np.diff(bounds)
        return Measurements(sums / np.sqrt(np.maximum(lengths, 1)), lengths)


def _document_frequencies(keys: Array, bounds: Array, groups: Array) -> tuple[Array, Array]:
    """Return the distinct keys, and how many rows hold each. Rows of one group count once."""
    distinct, key_indices = np.unique(keys, return_inverse=True)
    group_of_key = np.repeat(groups, np.diff(bounds))
    pairs = sort_and_count(group_of_key * len(distinct) + key_indices)[0]
    return distinct, np.bincount(pairs % max(len(distinct), 1), minlength=len(distinct))


@cache
def _background_shares() -> tuple[Vocabulary, Array]:
    """Return the characters of general Chinese, and each one's share of all text.

    They are counted from the words of jieba's dictionary that have a frequency of 100 or more.
    """
    entries = re.findall(rb"\n([^ ]++) (\d{3,})", jieba_file("dict.txt").read_bytes())
    words = [word.decode() for word, _ in entries]
    counts = np.repeat([int(count) for _, count in entries], lengths_of(words))
    keys, key_indices = np.unique(_han_keys(code_points("".join(words))), return_inverse=True)
    return Vocabulary(keys), (np.bincount(key_indices, counts) + _BACKGROUND_SMOOTHING) / counts.sum()
