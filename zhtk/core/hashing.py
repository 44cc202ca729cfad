"""Hashes of strings, computed for whole batches at once. Model files depend on their values."""

import unicodedata
from collections.abc import Callable, Sequence, Sized

import numpy as np

from zhtk.core.arrays import Array, distinct_of, offsets, run_starts, segment_sums

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
# An n-gram's key is 44 bits of hash above 4 bits that number its family. While sorting, 16 more bits hold its row.
KEY_BITS = 48
FAMILY_BITS = 4


def family_of(keys: Array) -> Array:
    """Return the number of the n-gram family that each key belongs to."""
    return keys & ((1 << FAMILY_BITS) - 1)


def mix(values: Array) -> Array:
    """SplitMix64's finaliser."""
    values = values * np.uint64(0xBF58476D1CE4E5B9)
    values ^= values >> np.uint64(27)
    values *= np.uint64(0x94D049BB133111EB)
    values ^= values >> np.uint64(31)
    return values


def code_points(text: str) -> Array:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def lengths_of(items: Sequence[Sized]) -> Array:
    if (known := getattr(items, "lengths", None)) is not None:  # a `Column`
        return np.asarray(known, np.int64)
    return np.fromiter(map(len, items), np.int64, len(items))


def hash_segments(points: Array, lengths: Array) -> Array:
    """One hash for each consecutive segment of code points."""
    bounds = offsets(lengths)
    places = np.arange(1, len(points) + 1) - np.repeat(bounds[:-1], lengths)
    return segment_sums(mix(places.view(np.uint64) * GOLDEN + points), bounds)


def hash_strings(strings: list[str]) -> Array:
    return hash_segments(code_points("".join(strings)), lengths_of(strings))


class CharacterTable:
    """A non-zero number for each code point, worked out when the character is first met."""

    def __init__(self, describe: Callable[[str], int], dtype: type) -> None:
        self._describe = describe
        self._values: Array = np.zeros(0x110000, dtype)

    def __getitem__(self, points: Array) -> Array:
        values: Array = self._values.take(points)
        if not values.all():
            new = distinct_of(points[values == 0])
            self._values[new] = [self._describe(chr(point)) for point in new.tolist()]
            values = self._values.take(points)
        return values


_IGNORED = 1


def _folded_point(character: str) -> int:
    plain = unicodedata.normalize("NFKC", character).lower()
    plain = plain if len(plain) == 1 else character
    category = unicodedata.category(plain)
    return ord(plain) if category[0] in "LN" or category in ("So", "Sc") or plain in "+#%-.:/" else _IGNORED


_FOLDED = CharacterTable(_folded_point, np.uint32)
_NUMBER_MARKS = [ord(mark) for mark in "-.:/"]
_FINGERPRINT_CHARACTERS = 1 << 18


def fingerprints(texts: Sequence[str]) -> Array:
    """Equal for texts that differ only in punctuation, signs, white space, width or letter case.

    That is alike enough to keep on one side of a split. To delete one of two, `normalised` must agree.
    """
    parts = [_fingerprints(texts[start:end]) for start, end in slices(lengths_of(texts), _FINGERPRINT_CHARACTERS)]
    return np.concatenate(parts)


def folded_points(texts: Sequence[str]) -> tuple[Array, Array]:
    """The code points that fingerprints are made of, and how many each text has."""
    points = _FOLDED[code_points("\n".join([*texts, ""]))]
    kept = points != _IGNORED
    # `1.5` is not `15`, nor `-500` `500`.
    marks = np.flatnonzero(np.isin(points, _NUMBER_MARKS))
    kept[marks] = (points[marks + 1] >= ord("0")) & (points[marks + 1] <= ord("9"))
    return points[kept], segment_sums(kept, offsets(lengths_of(texts) + 1), np.int64)


def _fingerprints(texts: Sequence[str]) -> Array:
    points, lengths = folded_points(texts)
    hashes = hash_segments(points, lengths)
    only_marks = np.flatnonzero(lengths == 0)
    hashes[only_marks] = hash_strings([texts[row].strip() for row in only_marks.tolist()])
    return hashes


def slices(sizes: Array, most: int) -> list[tuple[int, int]]:
    """Consecutive rows in groups of about `most` in size, which keeps work in the processor's cache."""
    starts = run_starts(offsets(sizes + 8)[:-1] // most).tolist() or [0]
    return list(zip(starts, [*starts[1:], len(sizes)], strict=True))
