"""Numbering the n-grams that training saw, and finding them again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from zhtk.core.arrays import Array, offsets, segment_sums, sort_and_count
from zhtk.core.errors import DataError
from zhtk.core.hashing import KEY_BITS
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, SparseBuilder
from zhtk.features.copies import copy_groups, has_copies
from zhtk.features.ngrams.counting import Family, count, part_between, part_bounds
from zhtk.features.privacy import may_keep
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map

_FEW_KEYS = 2000
_KEYS_AT_ONCE = 1 << 24
MOST_SAMPLED_PARTS = 1200  # about a million titles, which hold more n-grams than a model keeps
_PARTS_AT_ONCE = 128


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
        keys, frequencies = _rows_of_each_key([part.indices for part in parts], most)
        kept = np.flatnonzero(frequencies >= max(min_rows, _bar(frequencies, most)))
        return cls(keys.take(kept)), frequencies.take(kept)

    def number(self, counts: Sparse) -> Sparse:
        """The same rows with column numbers for keys, less the n-grams that are not known."""
        at = self.locate(counts.indices)
        return Sparse(counts.indptr, at.astype(np.int32), counts.values).select(at >= 0)

    def locate(self, wanted: Array) -> Array:
        """Each key's column, or -1."""
        if len(wanted) > _FEW_KEYS or not len(self):
            at, found = self._search(wanted)
        else:
            at = np.searchsorted(self.keys, wanted)
            found = self.keys.take(at, mode="clip")
        at += 1
        at *= found == wanted  # a mask that is true at random is slow to assign through
        at -= 1
        return at

    def _search(self, wanted: Array) -> tuple[Array, Array]:
        """`np.searchsorted`, and the keys there, in one or two probes: hashes spread evenly."""
        shift, first_at, padded = self._index
        at: Array = first_at.take(wanted >> shift).astype(np.int64)
        found = padded.take(at)
        behind = np.flatnonzero(found < wanted)
        while len(behind):
            at[behind] = further = at.take(behind) + 1
            found[behind] = keys = padded.take(further)
            behind = behind.take(np.flatnonzero(keys < wanted.take(behind)))
        return at, found

    @cached_property
    def _index(self) -> tuple[int, Array, Array]:
        bits = len(self).bit_length() + 1
        first_at = offsets(np.bincount(self.keys >> (KEY_BITS - bits), minlength=1 << bits)).astype(np.int32)
        return KEY_BITS - bits, first_at, np.append(self.keys, 1 << KEY_BITS)


def _bar(frequencies: Array, most: int) -> int:
    """The lowest frequency that no more than `most` keys reach."""
    at_least = np.cumsum(np.bincount(frequencies, minlength=2)[::-1])[::-1]
    return min(int(np.count_nonzero(at_least > most)), len(at_least) - 1)


def _rows_of_each_key(parts: list[Array], most: int) -> tuple[Array, Array]:
    """Very many keys are sorted one range at a time, and those far too rare to be among the `most` are let go."""
    ranges = 1 + sum(map(len, parts)) // _KEYS_AT_ONCE
    if ranges == 1:
        return sort_and_count(np.concatenate(parts))
    found = []
    for low, high in pairwise((at << KEY_BITS) // ranges for at in range(ranges + 1)):
        within = (keys.take(np.flatnonzero((keys >= low) & (keys < high))) for keys in parts)
        distinct, counts = sort_and_count(np.concatenate(list(within)))
        is_kept = counts >= _bar(counts, 2 * most // ranges)  # hashes spread evenly, so twice a share is plenty
        found.append((distinct[is_kept], counts[is_kept]))
    return np.concatenate([keys for keys, _ in found]), np.concatenate([counts for _, counts in found])


def learn_vocabulary(
    rows: Rows, families: Sequence[Family], min_rows: int, most: int, for_model: bool = True
) -> tuple[Vocabulary, Sparse, Array, Array]:
    """The vocabulary, the rows' counts of it, the number of rows of each n-gram, and of n-grams in each row.

    One that is `for_model` will be saved, so it leaves out what could identify a row. Copies of one text count
    once towards that, and towards `min_rows`.
    """
    progress("counting n-grams")
    bounds = part_bounds(rows)
    sampled = bounds[:: -(-len(bounds) // MOST_SAMPLED_PARTS)]
    counted = dict(zip(sampled, thread_map(lambda at: count(part_between(rows, at), families), sampled), strict=True))
    vocabulary, frequencies = Vocabulary.fit(list(counted.values()), min_rows, most)
    if for_model:
        text_counts = frequencies - _repeats_in_copies(rows, counted, vocabulary)
        is_kept = (text_counts >= min_rows) & may_keep(vocabulary.keys, text_counts, rows, families)
        vocabulary, frequencies = Vocabulary(vocabulary.keys[is_kept]), frequencies[is_kept]
    if not len(vocabulary):
        raise DataError(
            "there is nothing to learn from: the texts are empty after the steps, or no n-gram is in enough rows. "
            "Copies of one text count as one row"
        )

    counts, totals, in_all = number_rows(rows, families, vocabulary, counted)
    return vocabulary, counts, frequencies if in_all is None else in_all, totals


def _repeats_in_copies(rows: Rows, counted: dict[tuple[int, int], Sparse], vocabulary: Vocabulary) -> Array:
    """Return, for each n-gram, how many of the counted rows that hold it only repeat a text that holds it too."""
    if sum(end - start for start, end in counted) < len(rows):
        rows = replace(rows, vectors=None).take(np.concatenate([np.arange(*bounds) for bounds in counted]))
    groups = copy_groups(rows)
    has_copy = has_copies(groups)
    found, start = [], 0
    for counts in counted.values():
        copies = np.flatnonzero(has_copy[start : start + len(counts.lengths)])
        known = vocabulary.number(counts.take_rows(copies))
        found.append(np.repeat(groups[start + copies], known.lengths) * len(vocabulary) + known.indices)
        start += len(counts.lengths)
    pairs, sizes = sort_and_count(np.concatenate(found))
    return np.bincount(pairs % max(len(vocabulary), 1), sizes - 1, len(vocabulary)).astype(np.int64)


def number_rows(
    rows: Rows, families: Sequence[Family], vocabulary: Vocabulary, counted: dict[tuple[int, int], Sparse]
) -> tuple[Sparse, Array, Array | None]:
    """The counts, the n-grams in each row, and each n-gram's rows, unless all parts were `counted` before."""

    def numbered(at: tuple[int, int]) -> tuple[Sparse, Array]:
        counts = counted.pop(at, None) or count(part_between(rows, at), families)
        return vocabulary.number(counts), segment_sums(counts.values, counts.indptr, np.float32)

    bounds, whole, totals = part_bounds(rows), SparseBuilder(), list[Array]()
    frequencies = np.zeros(len(vocabulary), np.int64) if len(counted) < len(bounds) else None
    for first in range(0, len(bounds), _PARTS_AT_ONCE):
        progress("counting n-grams", first, len(bounds))
        parts, sums = zip(*thread_map(numbered, bounds[first : first + _PARTS_AT_ONCE]), strict=True)
        whole.extend(parts)
        totals += sums
        if frequencies is not None:
            frequencies += np.bincount(np.concatenate([part.indices for part in parts]), minlength=len(frequencies))
    return whole.finish(), np.concatenate(totals), frequencies
