"""Finds texts that share most of their character bigrams, in linear time.

MinHash with locality-sensitive hashing puts similar texts in the same bucket, and only texts that share a bucket are
compared. In this module `bigrams` contains the hashes of all texts, and text i has `bigrams[bounds[i] : bounds[i +
1]]`.
"""

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hashing import GOLDEN_RATIO, fingerprint_code_points, mix_bits
from zhtk.runtime.compiled import compiled, compiled_helper
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map, usable_threads

# With these values, two texts that share 80% of their bigrams share a bucket in some band 99 times in 100.
_BANDS = 24
_HASHES_PER_BAND = 4
_MAX_COMPARISONS = 6  # per row, within its bucket. A large bucket would otherwise take quadratic time
_MIN_BIGRAMS_FOR_EDIT = 7  # in a shorter text, one different character changes the meaning too much


def bigram_hashes(texts: list[str]) -> tuple[Array, Array]:
    """Return the sorted hashes of each text's distinct character bigrams, concatenated, and their number per text.

    The start and the end of a text count as characters.
    """
    code_points, lengths = fingerprint_code_points(texts)
    ends = offsets(lengths)
    firsts, seconds = np.insert(code_points, ends[:-1], 0), np.insert(code_points, ends[1:], 0)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), lengths + 1)
    # The row is in the high 32 bits and the hash in the low 32 bits, so one sort handles all rows.
    keys = rows << np.uint64(32) | mix_bits(firsts * GOLDEN_RATIO + seconds) >> np.uint64(32)
    keys = np.unique(keys[np.repeat(lengths > 0, lengths + 1)])
    return keys.astype(np.uint32), np.bincount((keys >> np.uint64(32)).view(np.int64), minlength=len(texts))


def representatives(bigrams: Array, counts: Array, min_similarity: float) -> Array:
    """Return, for each text, the position of an earlier near-duplicate that is kept, or else its own position."""
    bounds = offsets(counts)
    earliest = np.arange(len(counts))
    multipliers = mix_bits(np.arange(1, _BANDS * _HASHES_PER_BAND + 1, dtype=np.uint64) * GOLDEN_RATIO) | np.uint64(1)

    def buckets(band: Array) -> tuple[Array, Array]:
        keys = _band_keys(bigrams, bounds, band)
        return keys, np.argsort(keys, kind="stable")

    bands = list(multipliers.reshape(_BANDS, _HASHES_PER_BAND))
    for first in range(0, _BANDS, usable_threads()):
        progress("finding near-duplicates", first, _BANDS)
        for keys, order in thread_map(buckets, bands[first : first + usable_threads()]):
            _match_within_buckets(bigrams, bounds, keys, order, min_similarity, earliest)
    _resolve_chains(bigrams, bounds, min_similarity, earliest)
    return earliest


@compiled
def _band_keys(bigrams: Array, bounds: Array, multipliers: Array) -> Array:
    """Return each text's bucket in one band: its MinHash values, one for each multiplier, combined into one key."""
    keys = np.zeros(len(bounds) - 1, np.uint64)
    for row in range(len(keys)):
        for multiplier in multipliers:
            min_hash = ~np.uint64(0)
            for bigram in bigrams[bounds[row] : bounds[row + 1]]:
                min_hash = min(min_hash, np.uint64(bigram) * multiplier)
            keys[row] = keys[row] * GOLDEN_RATIO + min_hash
    return keys


@compiled_helper
def _are_near(bigrams: Array, bounds: Array, row: int, other_row: int, min_similarity: float) -> bool:
    """Return whether two texts have a Dice coefficient of at least `min_similarity`, or differ in one character.

    Changing one character changes two bigrams.
    """
    position, other_position, shared = bounds[row], bounds[other_row], 0
    while position < bounds[row + 1] and other_position < bounds[other_row + 1]:
        bigram, other_bigram = bigrams[position], bigrams[other_position]
        shared += bigram == other_bigram
        position += bigram <= other_bigram
        other_position += bigram >= other_bigram
    size, other_size = bounds[row + 1] - bounds[row], bounds[other_row + 1] - bounds[other_row]
    is_one_edit = (
        min_similarity < 1 and max(size, other_size) - shared <= 2 and min(size, other_size) >= _MIN_BIGRAMS_FOR_EDIT
    )
    return bool(shared > 0 and (is_one_edit or 2 * shared >= min_similarity * (size + other_size)))


@compiled
def _match_within_buckets(
    bigrams: Array, bounds: Array, keys: Array, order: Array, min_similarity: float, earliest: Array
) -> None:
    """Lower `earliest[row]` to an earlier near-duplicate in the same bucket. `order` sorts the rows by bucket."""
    bucket_start = 0
    for position in range(1, len(order)):
        row = order[position]
        if keys[row] != keys[order[bucket_start]]:
            bucket_start = position
            continue
        # Compare with the bucket's first row, and with the few rows just before this one.
        for earlier in range(max(bucket_start, position - _MAX_COMPARISONS), position):
            other = order[bucket_start if earlier == position - _MAX_COMPARISONS else earlier]
            if other < earliest[row] and _are_near(bigrams, bounds, row, other, min_similarity):
                earliest[row] = other


@compiled
def _resolve_chains(bigrams: Array, bounds: Array, min_similarity: float, earliest: Array) -> None:
    """Point each row at the kept row at the head of its chain, or at itself if the two are not near-duplicates.

    A chain of small edits can end in a very different text, which must not be removed.
    """
    for row in range(len(earliest)):
        kept = earliest[earliest[row]]
        earliest[row] = kept if _are_near(bigrams, bounds, row, kept, min_similarity) else row
