"""Stores pretrained word vectors compactly, and makes a row's vector from the vectors of its words."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np

from zhtk.core.arrays import Array, l2_normalise, offsets, segment_indices
from zhtk.core.han import FIRST_CJK
from zhtk.core.hashing import lengths_of
from zhtk.core.sparse import Sparse
from zhtk.features.word_vectors.murmur import murmur_hashes
from zhtk.io.model_file.state import State, require

_INT8_MAX = 127  # vectors are stored as 8-bit integers, scaled so that the largest number is this
# The word with this rank by frequency gets half the weight of a rare word. This is Arora et al.'s weighting (SIF),
# with each word's frequency estimated from its rank by Zipf's law.
_HALF_WEIGHT_RANK = 20
_VECTORS_FOR_MEAN = 20_000  # the mean of this many vectors, the most common first, is subtracted from every vector


@dataclass(eq=False)
class WordVectors:
    """Contains pretrained word vectors in the form that a model file stores."""

    # The arrays in the model file have the same names as these fields.
    keys: Array  # the words' hashes, sorted
    places: Array  # each word's row in `table`. Several words may share a row
    weights: Array  # each word's weight, which is lower for common words
    table: Array  # vectors × dimensions: centred, scaled to equal length, and rounded to 8 bits

    @classmethod
    def from_table(cls, keys: Array, places: Array, vectors: Array) -> "WordVectors":
        """Return these vectors in stored form.

        `keys` must list the most common word first, and `places` gives each word's row.
        """
        centred = l2_normalise(vectors - vectors[:_VECTORS_FOR_MEAN].mean(axis=0))
        table = np.rint(centred * (_INT8_MAX / max(float(np.abs(centred).max()), 1e-12))).astype(np.int8)
        sorted_keys, ranks = np.unique(keys, return_index=True)
        weights = (ranks + 1) / (ranks + 1 + _HALF_WEIGHT_RANK)
        return cls(sorted_keys, places[ranks].astype(np.int32), weights.astype(np.float16), table)

    @staticmethod
    def check_state(state: State) -> int:
        """Check the arrays from a model file, and return the number of dimensions."""
        word_count = len(state.array("keys", "u", None))
        vector_count, dimensions = state.array("table", "i", None, None).shape
        require(word_count and dimensions, "it has no word vectors")
        state.indices("places", vector_count, word_count)
        state.numbers("weights", word_count, min_value=0)
        return int(dimensions)

    def row_vectors(self, rows: Sequence[list[str]]) -> Array:
        """Return a unit vector for each row of words, or zeros if none of its words is known."""
        return l2_normalise(self.weighted_sums(rows))

    def weighted_sums(self, rows: Sequence[list[str]]) -> Array:
        """Return the weighted sum of each row's word vectors."""
        word_weights = self.table_weights(list(chain.from_iterable(rows)))
        return word_weights._replace(indptr=word_weights.indptr[offsets(lengths_of(rows))]).matmul(self.table)

    def table_weights(self, words: list[str]) -> Sparse:
        """Return the sparse matrix whose product with `table` gives each word's weighted vector."""
        id_of_word: dict[str, int] = defaultdict(count().__next__)  # gives each new word the next number
        word_ids = np.fromiter(map(id_of_word.__getitem__, words), np.int64, len(words))
        return self._table_weights_of_distinct(list(id_of_word)).take_rows(word_ids)

    def _table_weights_of_distinct(self, words: list[str]) -> Sparse:
        """Return the matrix of `table_weights`, for a list of words that has no repeats.

        An unknown Chinese word counts as its characters, which together weigh about as much as one word.
        """
        word_keys = self._find_in_any_case(words)
        unknown = [index for index in np.flatnonzero(word_keys < 0).tolist() if words[index] >= FIRST_CJK]
        sizes = np.ones(len(words), np.int64)
        sizes[unknown] = [len(words[index]) for index in unknown]
        bounds = offsets(sizes)
        key_indices = np.repeat(word_keys, sizes)
        characters = [character for index in unknown for character in words[index]]
        key_indices[segment_indices(bounds[unknown], sizes[unknown])] = self._find(characters)
        weights = self.weights[key_indices] * np.repeat(sizes**-0.5, sizes)
        return Sparse(bounds, self.places[key_indices], weights.astype(np.float32)).select_entries(key_indices >= 0)

    def _find_in_any_case(self, words: list[str]) -> Array:
        """Return each word's index in `keys`, or -1. A missing word is also tried in upper, title and lower case.

        The `lower` step gives "nba", while the vectors may have only "NBA".
        """
        key_indices = self._find(words)
        missing = [index for index in np.flatnonzero(key_indices < 0).tolist() if words[index] < FIRST_CJK]
        for recase in str.upper, str.title, str.lower:
            missing = [index for index in missing if key_indices[index] < 0]
            key_indices[missing] = self._find([recase(words[index]) for index in missing])
        return key_indices

    def _find(self, words: list[str]) -> Array:
        """Return each word's index in `keys`, or -1."""
        hashes = murmur_hashes(words)
        order = np.argsort(hashes)  # searching in sorted order makes better use of the processor's cache
        key_indices = np.empty(len(words), np.int64)
        key_indices[order] = np.minimum(np.searchsorted(self.keys, hashes[order]), len(self.keys) - 1)
        return np.where(self.keys[key_indices] == hashes, key_indices, -1)
