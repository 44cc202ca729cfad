"""Counting n-grams by their hashes, for a whole batch of rows at once."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, run_lengths, run_starts, sort_and_count
from zhtk.core.han import is_han_in_ngrams
from zhtk.core.hashing import (
    FAMILY_BITS,
    GOLDEN,
    KEY_BITS,
    CharacterTable,
    code_points,
    hash_segments,
    hash_strings,
    lengths_of,
    mix,
    slices,
)
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse

KEY_MASK = np.uint64((1 << KEY_BITS) - 1)
_PART_CHARACTERS = 1 << 15
EDGE = np.uint64(0x243F6A8885A308D3)
_SPACE, _IN_RUN, _SYMBOL, _HAN = 1, 2, 3, 4


class Family(NamedTuple):
    """One shape of n-gram.

    `level` is `unit` (Han characters, symbols, and runs of other letters or digits), `word` (tokens),
    `char` (code points) or `letter` (the inside of those runs).
    `places` are the positions that it spans: (0, 2) skips one.
    With `edges`, the start and end of the text count as items.
    """

    level: str
    places: tuple[int, ...]
    edges: bool = False


LETTERS = Family("letter", (0,))


def contiguous(level: str, longest: int, edges: bool = False) -> list[Family]:
    return [Family(level, tuple(range(size)), edges and size > 1) for size in range(1, longest + 1)]


def _character_class(character: str) -> int:
    if character.isspace():
        return _SPACE
    if is_han_in_ngrams(character):
        return _HAN
    return _IN_RUN if unicodedata.category(character)[0] in "LMN" else _SYMBOL


_CLASSES = CharacterTable(_character_class, np.uint8)


class _Items(NamedTuple):
    hashes: Array
    rows: Array  # each item's row, already shifted above the key

    def with_edges(self) -> "_Items":
        starts = run_starts(self.rows)
        lengths = run_lengths(starts, len(self.rows))
        hashes = np.full(len(self.rows) + 2 * len(starts), EDGE)
        hashes[np.arange(len(self.rows)) + np.repeat(2 * np.arange(len(starts)) + 1, lengths)] = self.hashes
        return _Items(hashes, np.repeat(self.rows[starts], lengths + 2))


class Levels:
    """The rows as sequences of hashed items, each level made when first needed."""

    def __init__(self, rows: Rows) -> None:
        self._tokens = rows.tokens
        self._texts = rows.spaced
        self._row_marks = np.arange(len(rows), dtype=np.uint64) << np.uint64(KEY_BITS)
        self._made: dict[tuple[str, bool], _Items] = {}

    def items(self, level: str, edges: bool) -> _Items:
        if (level, edges) not in self._made:
            made = self.items(level, False).with_edges() if edges else getattr(self, f"_{level}s")()
            self._made[level, edges] = made
        return self._made[level, edges]

    @cached_property
    def _characters(self) -> tuple[Array, Array, Array]:
        points = code_points(" ".join([*self._texts, ""]))
        return points, _CLASSES[points], np.repeat(self._row_marks, lengths_of(self._texts) + 1)

    @cached_property
    def _runs(self) -> tuple[Array, Array]:
        """The positions of all letters in runs, and where among them each run starts."""
        letters = np.flatnonzero(self._characters[1] == _IN_RUN)
        return letters, run_starts(letters - np.arange(len(letters)))

    def spellings(self, level: str) -> Sequence[str]:
        """The text of each item."""
        if level == "word":
            return list(chain.from_iterable(self._tokens or ()))
        if level == "char":
            return str(self._chars_kept[0].tobytes(), "utf-32-le")
        text, at = " ".join(self._texts), self._unit_starts
        lengths = np.ones(len(at), np.int64)
        lengths[self._characters[1][at] == _IN_RUN] = run_lengths(self._runs[1], len(self._runs[0]))
        return [text[start:end] for start, end in zip(at.tolist(), (at + lengths).tolist(), strict=True)]

    def positions(self, level: str) -> Array:
        """Where each item starts in the rows' texts, joined by spaces. Tokens have no position."""
        return self._unit_starts if level == "unit" else self._runs[0] if level == "letter" else self._chars_kept[2]

    @cached_property
    def _chars_kept(self) -> tuple[Array, Array, Array]:
        """Code points, their rows and positions, with white space as one space, and none between Han characters."""
        points, classes, rows = self._characters
        at = np.flatnonzero(classes != _SPACE)
        is_han = classes[at] == _HAN
        # The spaces between tokens were never in the text, so one Han neighbour is enough to drop them.
        is_tight = is_han[1:] & is_han[:-1] if self._tokens is None else is_han[1:] | is_han[:-1]
        spaces = at[:-1][(np.diff(at) > 1) & ~is_tight & (rows[at[1:]] == rows[at[:-1]])] + 1
        is_kept = classes != _SPACE
        is_kept[spaces] = True
        kept = np.flatnonzero(is_kept)
        return np.where(classes == _SPACE, np.uint32(ord(" ")), points).take(kept), rows.take(kept), kept

    def _chars(self) -> _Items:
        points, rows, _ = self._chars_kept
        return _Items(mix(points + GOLDEN), rows)

    @cached_property
    def _unit_starts(self) -> Array:
        letters, starts = self._runs
        is_unit = self._characters[1] >= _SYMBOL
        is_unit[letters[starts]] = True
        return np.flatnonzero(is_unit)

    def _units(self) -> _Items:
        points, classes, rows = self._characters
        letters, starts = self._runs
        at = self._unit_starts
        hashes = mix(points.take(at) + GOLDEN)
        hashes[classes.take(at) == _IN_RUN] = hash_segments(points[letters], run_lengths(starts, len(letters)))
        return _Items(hashes, rows.take(at))

    def _words(self) -> _Items:
        if self._tokens is None:
            return _Items(np.zeros(0, np.uint64), self._row_marks[:0])
        hashes = hash_strings(list(chain.from_iterable(self._tokens)))
        return _Items(hashes, np.repeat(self._row_marks, lengths_of(self._tokens)))

    def _letters(self) -> _Items:
        """Each letter with its two neighbours in the run, as one item."""
        points, classes, rows = self._characters
        at = self._runs[0]
        before, after = (np.where(classes[at + side] == _IN_RUN, points[at + side], 0) for side in (-1, 1))
        packed = (before.astype(np.uint64) << np.uint64(42)) | (after.astype(np.uint64) << np.uint64(21))
        return _Items(mix(mix(packed | points[at])), rows[at])


def occurrences(levels: Levels, families: Sequence[Family]) -> Iterator[tuple[Array, Array]]:
    """For each family, the row and key of the n-gram at each item, and whether it lies within one row."""
    for number, family in enumerate(families):
        hashes, marks = levels.items(family.level, family.edges)
        span = family.places[-1]
        size = max(len(hashes) - span, 0)
        keys = hashes[:size] * GOLDEN
        for place in family.places[1:]:
            keys += hashes[place : place + size]
            keys *= GOLDEN
        keys >>= np.uint64(64 - KEY_BITS + FAMILY_BITS)
        keys <<= np.uint64(FAMILY_BITS)
        keys |= marks[:size]
        keys |= np.uint64(number)
        yield keys, marks[:size] == marks[span:]


def count(rows: Rows, families: Sequence[Family], buckets: int = 0) -> Sparse:
    """Each row's distinct n-grams and how often they occur. The columns are keys, or their buckets.

    The counts have the smallest type that holds them.
    """
    found = np.concatenate([keys[is_whole] for keys, is_whole in occurrences(Levels(rows), families)])
    if buckets:
        keys = found & KEY_MASK
        found ^= keys ^ bucket_of(keys, buckets)
    distinct, counts = sort_and_count(found)
    bounds = np.searchsorted(distinct, np.arange(len(rows) + 1, dtype=np.uint64) << np.uint64(KEY_BITS))
    distinct &= KEY_MASK
    return Sparse(bounds, distinct.view(np.int64), counts.astype(np.min_scalar_type(counts.max(initial=0))))


def bucket_of(keys: Array, buckets: int) -> Array:
    return np.asarray((mix(keys) >> np.uint64(32)) % np.uint64(buckets))


def item_hashes(rows: Rows) -> tuple[Array, Array]:
    """The hash of each token or, without tokens, each unit, and how many each row has."""
    parts = parts_of(rows)
    found = [Levels(part).items("unit" if rows.tokens is None else "word", edges=False) for part in parts]
    rows_of = [(items.rows >> np.uint64(KEY_BITS)).view(np.int64) for items in found]
    lengths = [np.bincount(row_of, minlength=len(part)) for row_of, part in zip(rows_of, parts, strict=True)]
    return np.concatenate([items.hashes for items in found]), np.concatenate(lengths)


def parts_of(rows: Rows) -> list[Rows]:
    """The rows in parts small enough for `count`."""
    return [part_between(rows, bounds) for bounds in part_bounds(rows)]


def part_bounds(rows: Rows) -> list[tuple[int, int]]:
    return slices(lengths_of(rows.texts) if rows.tokens is None else 2 * lengths_of(rows.tokens), _PART_CHARACTERS)


def part_between(rows: Rows, bounds: tuple[int, int]) -> Rows:
    return Rows(rows.texts, rows.tokens).between(*bounds)
