"""MurmurHash64A with seed 1, by which spaCy's vectors name their words."""

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hashing import lengths_of

_SEED, _FACTOR, _SHIFT = np.uint64(1), np.uint64(0xC6A4A7935BD1E995), np.uint64(47)
_MOST_BLOCKS = 32  # of eight bytes. No word is longer, and each would cost a pass
_TAIL_MASKS = np.array([(1 << 8 * size) - 1 for size in range(8)], np.uint64)


def murmur_hashes(words: list[str]) -> Array:
    encoded = list(map(str.encode, words))
    sizes, content = lengths_of(encoded), b"".join(encoded) + bytes(8)
    block_at = np.ndarray(len(content) - 7, "<u8", content, strides=1)  # the eight bytes from each position
    starts, whole_blocks = offsets(sizes)[:-1], np.minimum(sizes // 8, _MOST_BLOCKS)
    hashes = _SEED ^ (sizes.astype(np.uint64) * _FACTOR)
    for number in range(whole_blocks.max(initial=0)):
        at = np.flatnonzero(whole_blocks > number)
        blocks = block_at[starts[at] + 8 * number] * _FACTOR
        hashes[at] = (hashes[at] ^ (blocks ^ blocks >> _SHIFT) * _FACTOR) * _FACTOR
    tails = block_at[starts + 8 * whole_blocks] & _TAIL_MASKS[sizes % 8]
    hashes = np.where(sizes % 8, (hashes ^ tails) * _FACTOR, hashes)
    hashes = (hashes ^ hashes >> _SHIFT) * _FACTOR
    return np.asarray(hashes ^ hashes >> _SHIFT)
