"""Numbering the n-grams that training saw, and finding them again."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zhtk.arrays import Array, distinct_counts, offsets
from zhtk.features.ngrams import KEY_BITS
from zhtk.features.sparse import Sparse

_FEW_KEYS = 2000


class Vocabulary:
    def __init__(self, keys: Array) -> None:
        self.keys = keys  # sorted

    def __len__(self) -> int:
        return len(self.keys)

    @classmethod
    def fit(cls, parts: Sequence[Sparse], min_rows: int, most: int) -> tuple["Vocabulary", Array]:
        """The n-grams of at least `min_rows` rows, and in how many each occurs.

        If more than `most` remain, the bar rises, so the rarest go.
        """
        keys, frequencies = distinct_counts(np.concatenate([part.columns for part in parts]))
        at_least = np.cumsum(np.bincount(frequencies, minlength=2)[::-1])[::-1]
        bar = min(max(min_rows, int(np.count_nonzero(at_least > most))), len(at_least) - 1)
        kept = np.flatnonzero(frequencies >= bar)
        return cls(keys.take(kept)), frequencies.take(kept)

    def number(self, counts: Sparse) -> Sparse:
        """The same rows with column numbers for keys, less the n-grams that are not known."""
        wanted = counts.columns
        at = self._search(wanted) if len(wanted) > _FEW_KEYS else np.searchsorted(self.keys, wanted)
        known = self.keys.take(at, mode="clip") == wanted if len(self) else np.zeros(len(wanted), bool)
        return Sparse(counts.bounds, at.astype(np.int32), counts.values).select(known)

    def _search(self, wanted: Array) -> Array:
        """`np.searchsorted` in one or two probes, which hashes allow because they spread evenly."""
        shift, first_at, padded = self._index
        at: Array = first_at.take(wanted >> shift).astype(np.int64)
        behind = np.flatnonzero(padded.take(at) < wanted)
        while len(behind):
            at[behind] += 1
            behind = behind[padded.take(at.take(behind)) < wanted.take(behind)]
        return at

    @cached_property
    def _index(self) -> tuple[int, Array, Array]:
        bits = len(self).bit_length() + 1
        first_at = offsets(np.bincount(self.keys >> (KEY_BITS - bits), minlength=1 << bits)).astype(np.int32)
        return KEY_BITS - bits, first_at, np.append(self.keys, 1 << KEY_BITS)
