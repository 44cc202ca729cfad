"""Measures familiarity: how much a text resembles the training rows.

Familiarity is a sum of log odds. A Han character counts by how common it is in the training rows, against how common it
is in general Chinese (the background). A word of another script has no background, so it counts only as seen or unseen.
A pair of Han characters adds to the sum if several training rows hold it. A character that may be a mistake for one of
the same sound does not count against its text.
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
from zhtk.io.model_file.state import State
from zhtk.models.off_topic.sounds import CommonSounds, sounds_of
from zhtk.text.jieba_files import jieba_file
from zhtk.text.syllables import syllable_numbers

# The next five were tuned on the training rows of seven data sets, with the other sets as each one's off-topic text.
_BACKGROUND_SHARE = 0.1  # the share of an on-topic text's characters that are assumed to come from general Chinese
_BACKGROUND_SMOOTHING = 2000  # added to each character's count, as jieba has few traditional or spoken forms
_SEEN_WORD_WEIGHT = 1.0  # the log odds of a non-Han word that several training texts hold
_UNSEEN_WEIGHT = float(np.log(_BACKGROUND_SHARE))  # the log odds of an unknown character or word
_PAIR_WEIGHT = 0.25  # multiplies the log of the number of training texts that hold a pair of Han characters
_COMMON_SOUND_SHARE = (
    0.003  # a pair of syllables is common if this share of the training texts hold it, and two or more
)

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


class _Features(NamedTuple):
    """Holds one kind of feature for several texts."""

    keys: Array
    positions: Array  # of each feature, in the joined code points
    bounds: Array  # the offsets at which each text's features start


def _join(texts: list[str]) -> tuple[Array, Array]:
    """Return the code points of the texts, with a line break after each, and the offsets at which the texts start."""
    return code_points("\n".join([*texts, ""])), offsets(lengths_of(texts) + 1)


def _find_features(points: Array, text_bounds: Array) -> list[_Features]:
    """Return the Han characters of the joined texts, their other words, and their pairs of Han characters."""
    codes = _CHARACTER_CODES[points]

    han_positions = np.flatnonzero(codes >= _HAN_FLAG)
    han_keys = _han_keys(codes[han_positions])

    letter_positions = np.flatnonzero((codes > _NOT_A_LETTER) & (codes < _HAN_FLAG))
    word_starts = run_starts(letter_positions - np.arange(len(letter_positions)))
    word_lengths = run_lengths(word_starts, len(letter_positions))
    word_keys = (hash_segments(codes[letter_positions], word_lengths) >> _KEY_SHIFT).view(np.int64)

    pair_ends = han_positions[1:][np.diff(han_positions) == 1]
    pair_keys = (mix_bits(codes[pair_ends - 1] * GOLDEN_RATIO + codes[pair_ends]) >> _KEY_SHIFT).view(np.int64)

    features = (han_keys, han_positions), (word_keys, letter_positions[word_starts]), (pair_keys, pair_ends)
    return [_Features(keys, positions, np.searchsorted(positions, text_bounds)) for keys, positions in features]


class Measurements(NamedTuple):
    """Holds the familiarity and the length of each of some texts."""

    familiarities: Array
    lengths: Array  # the number of Han characters and other words


@dataclass(frozen=True)
class Familiarity:
    """Holds the log odds of each feature of the training texts, and sums them for new texts."""

    keys: Array  # the sorted hashes of Han characters, other words and Han pairs
    weights: Array  # each key's log odds
    common_sounds: CommonSounds | None  # None in a model of format 2

    @classmethod
    def fit(cls, texts: list[str]) -> tuple["Familiarity", "Familiarity"]:
        """Return two measures learnt from these texts: one for new texts, and one for these same texts.

        The second treats each text as if it had been left out of training.
        """
        groups = copy_groups(Rows(texts))
        points, text_bounds = _join(texts)
        counted = [
            _document_frequencies(keys, bounds, groups) for keys, _, bounds in _find_features(points, text_bounds)
        ]
        (han, han_rows), (words, word_rows), (pairs, pair_rows) = counted
        # A word or pair that only one text holds is not kept, as it may be a name.
        words, word_rows = words[word_rows > 1], word_rows[word_rows > 1]
        pairs, pair_rows = pairs[pair_rows > 1], pair_rows[pair_rows > 1]
        background_keys, shares = _background_shares()
        columns = background_keys.locate(han)
        expected_han_rows = han_rows.sum() * np.where(columns >= 0, shares[columns], shares.min())
        keys, order = np.unique(np.concatenate([han, words, pairs]), return_index=True)
        # The last line break begins no pair, so a 0 is added for it.
        all_sounds = np.append(sounds_of(points, syllable_numbers()), 0)
        sounds, sound_rows = _document_frequencies(all_sounds, text_bounds, groups)
        min_sound_rows = max(_COMMON_SOUND_SHARE * len(texts), 2)

        def with_texts_left_out(left_out: int) -> "Familiarity":
            odds = (1 - _BACKGROUND_SHARE) * (han_rows - left_out) / expected_han_rows + _BACKGROUND_SHARE
            word_weights = np.where(word_rows - left_out > 1, _SEEN_WORD_WEIGHT, _UNSEEN_WEIGHT)
            weights = np.concatenate([np.log(odds), word_weights, _PAIR_WEIGHT * np.log(pair_rows - left_out)])
            is_common = (sounds > 0) & (sound_rows - left_out >= min_sound_rows)
            common_sounds = CommonSounds(syllable_numbers(), sounds[is_common].astype(np.int32))
            return cls(keys, weights[order].astype(np.float32), common_sounds)

        return with_texts_left_out(0), with_texts_left_out(1)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self.keys)

    def measure(self, texts: list[str]) -> Measurements:
        """Return the familiarity and the length of each text.

        The sum is divided by the square root of the length. A longer text gives more evidence, but its characters are
        far from independent.
        """
        points, text_bounds = _join(texts)
        han, words, pairs = _find_features(points, text_bounds)
        han_weights = self._weights_of(han, _UNSEEN_WEIGHT)
        if self.common_sounds:
            may_be_mistake = self.common_sounds.is_in_common_sound(points)[han.positions]
            han_weights = np.where(may_be_mistake, np.maximum(han_weights, 0), han_weights)
        sums = (
            segment_sums(han_weights, han.bounds, np.float64)
            + segment_sums(self._weights_of(words, _UNSEEN_WEIGHT), words.bounds, np.float64)
            + segment_sums(self._weights_of(pairs, 0), pairs.bounds, np.float64)
        )
        lengths = np.diff(han.bounds) + np.diff(words.bounds)  # pairs add evidence, but no length
        return Measurements(sums / np.sqrt(np.maximum(lengths, 1)), lengths)

    def _weights_of(self, features: _Features, unseen_weight: float) -> Array:
        columns = self._vocabulary.locate(features.keys)
        return np.where(columns >= 0, self.weights[columns], unseen_weight)

    def to_state(self) -> dict[str, Array]:
        sounds = self.common_sounds.to_state() if self.common_sounds else {}
        return {"keys": self.keys, "weights": self.weights, **sounds}

    @classmethod
    def from_state(cls, state: State) -> "Familiarity":
        weights = state.numbers("weights", state.keys())
        return cls(state.arrays["keys"], weights, CommonSounds.from_state(state) if "sounds" in state else None)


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
