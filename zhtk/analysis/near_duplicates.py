"""Texts that share most of their character pairs, found by MinHash in time that grows with their number."""

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hashing import GOLDEN, folded_points, mix
from zhtk.runtime.compiled import compiled, inlined
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map, threads

_BANDS, _HASHES_A_BAND = 24, 4  # two texts that share 80% of their pairs meet in some band 99 times in 100
_COMPARED = 6  # earlier rows of a bucket. A crowded one would otherwise take quadratic time
_LEAST_PAIRS_TO_EDIT = 7  # in a shorter text, one character is too much of the meaning


def pairs_of(texts: list[str]) -> tuple[Array, Array]:
    """Each text's distinct pairs as sorted hashes, its two ends included, and how many it has."""
    points, lengths = folded_points(texts)
    ends = offsets(lengths)
    firsts, seconds = np.insert(points, ends[:-1], 0), np.insert(points, ends[1:], 0)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), lengths + 1)
    keys = rows << np.uint64(32) | mix(firsts * GOLDEN + seconds) >> np.uint64(32)
    keys = np.unique(keys[np.repeat(lengths > 0, lengths + 1)])
    return keys.astype(np.uint32), np.bincount((keys >> np.uint64(32)).view(np.int64), minlength=len(texts))


def representatives(pairs: Array, counts: Array, least_share: float) -> Array:
    """For each text, an earlier one that stays and is near it, or else itself."""
    bounds, earliest = offsets(counts), np.arange(len(counts))
    multipliers = mix(np.arange(1, _BANDS * _HASHES_A_BAND + 1, dtype=np.uint64) * GOLDEN) | np.uint64(1)

    def buckets(band: Array) -> tuple[Array, Array]:
        keys = _band_keys(pairs, bounds, band)
        return keys, np.argsort(keys, kind="stable")

    bands = list(multipliers.reshape(_BANDS, _HASHES_A_BAND))
    for first in range(0, _BANDS, threads()):
        progress("finding near-duplicates", first, _BANDS)
        for keys, order in thread_map(buckets, bands[first : first + threads()]):
            _match(pairs, bounds, keys, order, least_share, earliest)
    _settle(pairs, bounds, least_share, earliest)
    return earliest


@compiled
def _band_keys(pairs: Array, bounds: Array, multipliers: Array) -> Array:
    keys = np.zeros(len(bounds) - 1, np.uint64)
    for row in range(len(keys)):
        for multiplier in multipliers:
            least = ~np.uint64(0)
            for pair in pairs[bounds[row] : bounds[row + 1]]:
                least = min(least, np.uint64(pair) * multiplier)
            keys[row] = keys[row] * GOLDEN + least
    return keys


@inlined
def _are_near(pairs: Array, bounds: Array, one: int, other: int, least_share: float) -> bool:
    """By Dice's coefficient, or by differing in one character, which changes two pairs."""
    at, other_at, shared = bounds[one], bounds[other], 0
    while at < bounds[one + 1] and other_at < bounds[other + 1]:
        pair, other_pair = pairs[at], pairs[other_at]
        shared += pair == other_pair
        at += pair <= other_pair
        other_at += pair >= other_pair
    size, other_size = bounds[one + 1] - bounds[one], bounds[other + 1] - bounds[other]
    is_one_edit = (
        least_share < 1 and max(size, other_size) - shared <= 2 and min(size, other_size) >= _LEAST_PAIRS_TO_EDIT
    )
    return bool(shared > 0 and (is_one_edit or 2 * shared >= least_share * (size + other_size)))


@compiled
def _match(pairs: Array, bounds: Array, keys: Array, order: Array, least_share: float, earliest: Array) -> None:
    start = 0
    for place in range(1, len(order)):
        row = order[place]
        if keys[row] != keys[order[start]]:
            start = place
            continue
        # The bucket's first row, and then the last few.
        for step in range(max(start, place - _COMPARED), place):
            other = order[start if step == place - _COMPARED else step]
            if other < earliest[row] and _are_near(pairs, bounds, row, other, least_share):
                earliest[row] = other


@compiled
def _settle(pairs: Array, bounds: Array, least_share: float, earliest: Array) -> None:
    """A chain of small edits can lead anywhere, so a row goes only if it is near the one that stays."""
    for row in range(len(earliest)):
        kept = earliest[earliest[row]]
        earliest[row] = kept if _are_near(pairs, bounds, row, kept, least_share) else row
