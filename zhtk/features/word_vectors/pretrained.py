"""Pretrained word vectors, and the vector of a row that is made from them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from zhtk.core.arrays import Array, offsets, ragged_positions, unit_rows
from zhtk.core.han import FIRST_CJK
from zhtk.core.hashing import lengths_of
from zhtk.core.sparse import Sparse
from zhtk.features.word_vectors.murmur import murmur_hashes
from zhtk.io.model_file.state import State, require

_LEVELS = 127
# The word at this place in the order of frequency counts half: Arora et al.'s weighting, with Zipf's law for counts.
_HALF_WEIGHT_RANK = 20
_COMMON_VECTORS = 20_000  # whose mean is the centre


@dataclass(eq=False)
class WordVectors:
    keys: Array  # the words' hashes, in order
    places: Array  # each word's row of the table. Several words may share one
    weights: Array  # of each word: common ones say little
    table: Array  # directions from the centre, as 8-bit levels

    @classmethod
    def of(cls, keys: Array, places: Array, vectors: Array) -> "WordVectors":
        """The keys come with the commonest word first."""
        centred = unit_rows(vectors - vectors[:_COMMON_VECTORS].mean(axis=0))
        table = np.rint(centred * (_LEVELS / max(float(np.abs(centred).max()), 1e-12))).astype(np.int8)
        ordered, ranks = np.unique(keys, return_index=True)
        weights = (ranks + 1) / (ranks + 1 + _HALF_WEIGHT_RANK)
        return cls(ordered, places[ranks].astype(np.int32), weights.astype(np.float16), table)

    @staticmethod
    def check_state(state: State) -> int:
        """The number of dimensions."""
        words = len(state.array("keys", "u", None))
        vectors, dimensions = state.array("table", "i", None, None).shape
        require(words and dimensions, "it has no word vectors")
        state.indices("places", vectors, words)
        state.numbers("weights", words, least=0)
        return int(dimensions)

    def of_rows(self, rows: Sequence[list[str]]) -> Array:
        """Unit vectors, or zeros where no word is known."""
        return unit_rows(self.sums(rows))

    def sums(self, rows: Sequence[list[str]]) -> Array:
        words = self.parts_of(list(chain.from_iterable(rows)))
        return words._replace(indptr=words.indptr[offsets(lengths_of(rows))]).times(self.table)

    def parts_of(self, words: list[str]) -> Sparse:
        """For each word, the table's rows that stand for it, with their weights."""
        number: dict[str, int] = defaultdict(count().__next__)
        numbers = np.fromiter(map(number.__getitem__, words), np.int64, len(words))
        return self._parts_of_distinct(list(number)).take_rows(numbers)

    def _parts_of_distinct(self, words: list[str]) -> Sparse:
        """An unknown Chinese word counts as its characters, which together weigh about as much as a word."""
        found = self._find_in_any_case(words)
        unknown = [at for at in np.flatnonzero(found < 0).tolist() if words[at] >= FIRST_CJK]
        sizes = np.ones(len(words), np.int64)
        sizes[unknown] = [len(words[at]) for at in unknown]
        bounds, parts = offsets(sizes), np.repeat(found, sizes)
        characters = [character for at in unknown for character in words[at]]
        parts[ragged_positions(bounds[unknown], sizes[unknown])] = self._find(characters)
        weights = self.weights[parts] * np.repeat(sizes**-0.5, sizes)
        return Sparse(bounds, self.places[parts], weights.astype(np.float32)).select(parts >= 0)

    def _find_in_any_case(self, words: list[str]) -> Array:
        """The `lower` step leaves `nba`, where the vectors may have only `NBA`."""
        found = self._find(words)
        missing = [at for at in np.flatnonzero(found < 0).tolist() if words[at] < FIRST_CJK]
        for recase in str.upper, str.title, str.lower:
            missing = [at for at in missing if found[at] < 0]
            found[missing] = self._find([recase(words[at]) for at in missing])
        return found

    def _find(self, words: list[str]) -> Array:
        """Each word's place among the keys, or -1."""
        hashes = murmur_hashes(words)
        order, at = np.argsort(hashes), np.empty(len(words), np.int64)  # in order, the search stays in the cache
        at[order] = np.minimum(np.searchsorted(self.keys, hashes[order]), len(self.keys) - 1)
        return np.where(self.keys[at] == hashes, at, -1)
