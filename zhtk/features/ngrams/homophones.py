"""Corrects characters that were mistaken for others of the same sound, as by speech recognition or a pinyin keyboard.

A model that has often seen 发票, and never 发飘, reads 发飘 as 发票. Only its character n-grams are affected: the text
and the tokens stay as they are. Training rows are never corrected.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zhtk.core.arrays import Array, sorted_unique
from zhtk.core.hashing import code_points
from zhtk.core.rows import Rows
from zhtk.features.ngrams.counting import batch_between, character_ngram_keys, row_batch_bounds
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.io.model_file.state import State
from zhtk.text.syllables import (
    FIRST_HAN,
    LAST_HAN,
    MAX_SYLLABLES,
    TABLE_SIZE,
    pair_sounds,
    syllable_numbers,
    table_positions,
)

# A pair of characters can be a correction only if this many different training texts hold it. With fewer, wrong
# corrections begin to cost accuracy on texts that have no mistakes.
_MIN_TEXTS = 5
_MAX_SAMPLED_BATCHES = 24  # corrections are looked for in this many batches of rows, or about 25,000 titles
_ARRAY_NAMES = ("syllables", "character_counts", "pairs", "pair_counts")


@dataclass(frozen=True)
class HomophoneCorrector:
    """Replaces an unknown pair of characters with the training texts' commonest pair of the same two syllables.

    A character was probably meant, and is left alone, in two cases: it forms a known pair with either of its
    neighbours, or more training texts hold it than hold the correction.
    """

    vocabulary: Vocabulary  # its first family must be single units, and its second pairs of units
    syllables: Array  # for each character, a number for its syllable, or 0 if it has none
    character_counts: Array  # for each character, how many training texts hold it
    pairs: Array  # 2 × corrections: the code points of each one's first and second character
    pair_counts: Array  # for each correction, how many training texts hold it

    @classmethod
    def fit(cls, rows: Rows, vocabulary: Vocabulary, text_counts: Array) -> "HomophoneCorrector | None":
        """Return the corrector for these training rows, or None if they have no common pair of Han characters.

        `text_counts` says how many different texts hold each n-gram of the vocabulary.
        """

        def count_texts(ngrams: Sequence[Array]) -> Array:
            """Return how many texts hold each character n-gram. Lower counts than `_MIN_TEXTS` are given as 0."""
            columns = vocabulary.locate(character_ngram_keys(ngrams))
            counts = np.where(columns >= 0, text_counts[columns], 0)
            return np.where(counts >= _MIN_TEXTS, counts, 0).astype(np.int32)

        pairs = _distinct_han_pairs(rows)
        pair_counts = count_texts(list(pairs))
        if not pair_counts.any():
            return None
        syllables = syllable_numbers()
        first_syllables, second_syllables = syllables[table_positions(pairs)]
        usable = np.flatnonzero((pair_counts > 0) & (first_syllables > 0) & (second_syllables > 0))
        commonest_first = usable[np.argsort(-pair_counts[usable], kind="stable")]
        sounds = pair_sounds(first_syllables, second_syllables)[commonest_first]
        kept = commonest_first[np.unique(sounds, return_index=True)[1]]
        character_counts = count_texts([np.arange(FIRST_HAN - 1, LAST_HAN + 2)])
        return cls(vocabulary, syllables, character_counts, np.ascontiguousarray(pairs[:, kept]), pair_counts[kept])

    def to_state(self) -> dict[str, Array]:
        """Return the arrays for the model file, which keeps the vocabulary elsewhere."""
        return {name: getattr(self, name) for name in _ARRAY_NAMES}

    @classmethod
    def from_state(cls, vocabulary: Vocabulary, arrays: dict[str, Array]) -> "HomophoneCorrector":
        return cls(vocabulary, *(arrays[name] for name in _ARRAY_NAMES))

    @staticmethod
    def check_state(state: State) -> None:
        """Raise `DamagedModelError` if `to_state` could not have made these arrays."""
        state.indices("syllables", MAX_SYLLABLES, TABLE_SIZE)
        state.indices("character_counts", 1 << 31, TABLE_SIZE)
        pairs = state.indices("pairs", LAST_HAN + 1, 2, None, min_value=FIRST_HAN)
        state.indices("pair_counts", 1 << 31, pairs.shape[1])

    def correct(self, points: Array, rows: Array) -> Array:
        """Return the code points with homophones corrected. `rows` holds a number that tells each one's row."""
        points = points.astype(np.int32)
        starts, corrections = self._pairs_that_sound_alike(points, rows)

        # The character counts rule out most pairs, and are much quicker to check than the vocabulary.
        for side in (0, 1):
            written = points.take(starts + side)
            is_commoner = self.character_counts.take(table_positions(written)) > self.pair_counts.take(corrections)
            is_meant = is_commoner & (written != self.pairs[side].take(corrections))
            starts, corrections = _select(~is_meant, starts, corrections)

        is_known = self._is_known_pair(points, rows, starts)
        for side, neighbouring_starts in (0, starts - 1), (1, starts + 1):
            would_change = points[starts + side] != self.pairs[side][corrections]
            is_known |= would_change & self._is_known_pair(points, rows, neighbouring_starts)
        starts, corrections = _select(~is_known, starts, corrections)

        # Where two corrections overlap, the commoner one is written last, and so it wins.
        order = np.argsort(self.pair_counts[corrections], kind="stable")
        positions = np.column_stack([starts[order], starts[order] + 1])
        points[positions.ravel()] = self.pairs.T[corrections[order]].ravel()
        return points.view(np.uint32)

    def _pairs_that_sound_alike(self, points: Array, rows: Array) -> tuple[Array, Array]:
        """Return where each pair starts that sounds like a correction but differs from it, and that correction."""
        syllables = self.syllables.take(table_positions(points))
        corrections = self._correction_of_sound.take(pair_sounds(syllables[:-1], syllables[1:]))
        starts = np.flatnonzero((corrections >= 0) & (rows[:-1] == rows[1:]))
        corrections = corrections.take(starts)
        first, second = self.pairs
        differs = (points.take(starts) != first.take(corrections)) | (
            points.take(starts + 1) != second.take(corrections)
        )
        return _select(differs, starts, corrections)

    def _is_known_pair(self, points: Array, rows: Array, starts: Array) -> Array:
        """Return whether a pair that is in the vocabulary starts at each position. A position may be out of range."""
        is_in_range = (starts >= 0) & (starts + 1 < len(points))
        starts = np.where(is_in_range, starts, 0)
        columns = self.vocabulary.locate(character_ngram_keys([points[starts], points[starts + 1]]))
        return np.asarray(is_in_range & (rows[starts] == rows[starts + 1]) & (columns >= 0))

    @cached_property
    def _correction_of_sound(self) -> Array:
        """Return the index of the correction for each result of `pair_sounds`, or -1 where there is none."""
        corrections = np.full(MAX_SYLLABLES**2, -1, np.int32)
        corrections[pair_sounds(*self.syllables[table_positions(self.pairs)])] = np.arange(len(self.pair_counts))
        return corrections


def _select(is_kept: Array, starts: Array, corrections: Array) -> tuple[Array, Array]:
    """Return the items of both arrays for which `is_kept` is true. This is quicker than indexing by the mask."""
    kept = np.flatnonzero(is_kept)
    return starts.take(kept), corrections.take(kept)


def _distinct_han_pairs(rows: Rows) -> Array:
    """Return the pairs of neighbouring Han characters in a sample of the rows, as 2 × pairs code points."""
    bounds = row_batch_bounds(rows)
    sampled = bounds[:: 1 + len(bounds) // _MAX_SAMPLED_BATCHES]
    text = "\n".join("\n".join(batch_between(rows, batch).spaced_texts) for batch in sampled)
    points = code_points(text.replace(" ", "")).astype(np.int64)
    is_han = (points >= FIRST_HAN) & (points <= LAST_HAN)
    starts = np.flatnonzero(is_han[:-1] & is_han[1:])
    base = LAST_HAN + 1
    return np.array(np.divmod(sorted_unique(points[starts] * base + points[starts + 1]), base), np.int32)
