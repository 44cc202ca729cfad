"""Counts n-grams by their hashes, for a whole batch of rows at once.

An n-gram's key is a hash of KEY_BITS bits. Its lowest FAMILY_BITS bits are the number of the n-gram's family. Saved
models hold these keys, so the hashing must not change.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, run_lengths, run_starts, sort_and_count
from zhtk.core.han import is_han_in_ngrams
from zhtk.core.hashing import (
    FAMILY_BITS,
    GOLDEN_RATIO,
    KEY_BITS,
    CharacterTable,
    batch_bounds,
    code_points,
    hash_segments,
    hash_strings,
    lengths_of,
    mix_bits,
)
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse

KEY_MASK = np.uint64((1 << KEY_BITS) - 1)  # takes the key from a number that has the row in its high bits
_BATCH_CHARACTERS = 1 << 15  # about how much text is counted at once
EDGE = np.uint64(0x243F6A8885A308D3)  # the hash of the item that stands for the start or end of a text
# The types of character. `_IN_RUN` is any other letter or digit: neighbours of that type form a run, such as "a4".
_SPACE, _IN_RUN, _SYMBOL, _HAN = 1, 2, 3, 4

# Takes the first code point of each unit, and a number that tells each one's row. Returns the code points to read in
# their place. See `homophones.py`.
CorrectUnits = Callable[[Array, Array], Array]


class Family(NamedTuple):
    """Describes one type of n-gram, such as pairs of neighbouring words.

    As in scikit-learn, `analyzer` says which items an n-gram is made of:

    - "unit": Han characters, symbols, and whole runs of other letters or digits
    - "word": tokens
    - "char": single characters
    - "letter": each letter or digit of a run, together with its two neighbours
    """

    analyzer: str
    offsets: tuple[int, ...]  # of its items from the first: (0, 1) is a bigram, and (0, 2) skips one item
    edges: bool = False  # whether the start and end of the text count as items


LETTERS = Family("letter", (0,))


def contiguous_families(analyzer: str, max_length: int, edges: bool = False) -> list[Family]:
    """Return the families of n-grams with no gaps, for each length from 1 to `max_length`."""
    return [Family(analyzer, tuple(range(length)), edges and length > 1) for length in range(1, max_length + 1)]


def _character_type(character: str) -> int:
    if character.isspace():
        return _SPACE
    if is_han_in_ngrams(character):
        return _HAN
    return _IN_RUN if unicodedata.category(character)[0] in "LMN" else _SYMBOL


_CHARACTER_TYPES = CharacterTable(_character_type, np.uint8)


class _Items(NamedTuple):
    """Holds the items (such as characters or words) of all rows, one row after another."""

    hashes: Array
    rows: Array  # each item's row number, shifted left by KEY_BITS

    def with_edges(self) -> "_Items":
        """Return these items with an EDGE before and after those of each row that has any."""
        starts = run_starts(self.rows)
        lengths = run_lengths(starts, len(self.rows))
        hashes = np.full(len(self.rows) + 2 * len(starts), EDGE)
        hashes[np.arange(len(self.rows)) + np.repeat(2 * np.arange(len(starts)) + 1, lengths)] = self.hashes
        return _Items(hashes, np.repeat(self.rows[starts], lengths + 2))


class _Characters(NamedTuple):
    """Holds every character of the rows' texts, with a space after each text."""

    points: Array  # code points
    types: Array
    rows: Array  # shifted as in `_Items`


class _Runs(NamedTuple):
    """Holds the runs of non-Han letters and digits."""

    letters: Array  # the position of each letter or digit among all characters
    starts: Array  # the index in `letters` at which each run starts


class _KeptChars(NamedTuple):
    """Holds the characters that the "char" analyzer reads."""

    points: Array
    rows: Array
    positions: Array  # among all characters


class ItemSequences:
    """Splits rows into sequences of hashed items. Each analyzer's sequence is made when it is first needed."""

    def __init__(self, rows: Rows, correct_units: CorrectUnits | None = None) -> None:
        self._correct_units = correct_units
        self._tokens = rows.tokens
        self._texts = rows.spaced_texts
        self._row_bits = np.arange(len(rows), dtype=np.uint64) << np.uint64(KEY_BITS)
        self._items_cache: dict[tuple[str, bool], _Items] = {}

    def items(self, analyzer: str, edges: bool) -> _Items:
        """Return the hash and row of each of this analyzer's items."""
        if (analyzer, edges) not in self._items_cache:
            if edges:
                items = self.items(analyzer, edges=False).with_edges()
            else:
                makers = {"unit": self._units, "word": self._words, "char": self._chars, "letter": self._letters}
                items = makers[analyzer]()
            self._items_cache[analyzer, edges] = items
        return self._items_cache[analyzer, edges]

    @cached_property
    def _characters(self) -> _Characters:
        points = code_points(" ".join([*self._texts, ""]))
        return _Characters(points, _CHARACTER_TYPES[points], np.repeat(self._row_bits, lengths_of(self._texts) + 1))

    @cached_property
    def _runs(self) -> _Runs:
        letters = np.flatnonzero(self._characters.types == _IN_RUN)
        return _Runs(letters, run_starts(letters - np.arange(len(letters))))

    def spellings(self, analyzer: str) -> Sequence[str]:
        """Return the text of each item."""
        if analyzer == "word":
            return list(chain.from_iterable(self._tokens or ()))
        if analyzer == "char":
            return str(self._kept_chars.points.tobytes(), "utf-32-le")
        text = " ".join(self._texts)
        starts = self._unit_starts
        lengths = np.ones(len(starts), np.int64)
        lengths[self._characters.types[starts] == _IN_RUN] = run_lengths(self._runs.starts, len(self._runs.letters))
        return [text[start:end] for start, end in zip(starts.tolist(), (starts + lengths).tolist(), strict=True)]

    def positions(self, analyzer: str) -> Array:
        """Return where each item starts in the rows' texts, joined by spaces. This does not work for "word"."""
        if analyzer == "unit":
            return self._unit_starts
        if analyzer == "letter":
            return self._runs.letters
        return self._kept_chars.positions

    @cached_property
    def _kept_chars(self) -> _KeptChars:
        """Return the characters, with each run of white space as one space, and no space between Han characters."""
        points, types, rows = self._characters
        non_spaces = np.flatnonzero(types != _SPACE)
        is_han = types[non_spaces] == _HAN
        # The spaces between tokens were never in the text, so one Han neighbour is enough to drop them.
        drops_space = (is_han[1:] & is_han[:-1]) if self._tokens is None else (is_han[1:] | is_han[:-1])
        has_gap = np.diff(non_spaces) > 1
        is_same_row = rows[non_spaces[1:]] == rows[non_spaces[:-1]]
        spaces = non_spaces[:-1][has_gap & ~drops_space & is_same_row] + 1
        is_kept = types != _SPACE
        is_kept[spaces] = True
        kept = np.flatnonzero(is_kept)
        with_plain_spaces = np.where(types == _SPACE, np.uint32(ord(" ")), points)
        return _KeptChars(with_plain_spaces.take(kept), rows.take(kept), kept)

    def _chars(self) -> _Items:
        points, rows, _ = self._kept_chars
        return _Items(_character_hashes(points), rows)

    @cached_property
    def _unit_starts(self) -> Array:
        """Return the position of each Han character, each symbol, and the first letter of each run."""
        letters, starts = self._runs
        is_unit = self._characters.types >= _SYMBOL
        is_unit[letters[starts]] = True
        return np.flatnonzero(is_unit)

    def _units(self) -> _Items:
        points, types, rows = self._characters
        letters, letter_starts = self._runs
        unit_starts = self._unit_starts
        unit_points, unit_rows = points.take(unit_starts), rows.take(unit_starts)
        if self._correct_units:
            unit_points = self._correct_units(unit_points, unit_rows)
        hashes = _character_hashes(unit_points)
        run_hashes = hash_segments(points[letters], run_lengths(letter_starts, len(letters)))
        hashes[types.take(unit_starts) == _IN_RUN] = run_hashes
        return _Items(hashes, unit_rows)

    def _words(self) -> _Items:
        if self._tokens is None:
            return _Items(np.zeros(0, np.uint64), self._row_bits[:0])
        hashes = hash_strings(list(chain.from_iterable(self._tokens)))
        return _Items(hashes, np.repeat(self._row_bits, lengths_of(self._tokens)))

    def _letters(self) -> _Items:
        """Return one item for each letter of a run, hashed together with its two neighbours in that run."""
        points, types, rows = self._characters
        letters = self._runs.letters
        before, after = (np.where(types[letters + side] == _IN_RUN, points[letters + side], 0) for side in (-1, 1))
        packed = (before.astype(np.uint64) << np.uint64(42)) | (after.astype(np.uint64) << np.uint64(21))
        return _Items(mix_bits(mix_bits(packed | points[letters])), rows[letters])


def _character_hashes(points: Array) -> Array:
    return mix_bits(points + GOLDEN_RATIO)


def _keys_of_items(item_hashes: Sequence[Array], family_number: int) -> Array:
    """Return the keys of n-grams, given the hashes of their first items, of their second items, and so on."""
    keys: Array = item_hashes[0] * GOLDEN_RATIO
    for hashes in item_hashes[1:]:
        keys += hashes
        keys *= GOLDEN_RATIO
    keys >>= np.uint64(64 - KEY_BITS + FAMILY_BITS)
    keys <<= np.uint64(FAMILY_BITS)
    keys |= np.uint64(family_number)
    return keys


def character_ngram_keys(points: Sequence[Array]) -> Array:
    """Return the keys of n-grams, given the code points of their first characters, of their second ones, and so on.

    These are their keys among families that begin with those of `contiguous_families("unit", ...)`.
    """
    hashes = [_character_hashes(column.astype(np.uint32)) for column in points]
    return _keys_of_items(hashes, family_number=len(points) - 1).view(np.int64)


def ngram_keys(sequences: ItemSequences, families: Sequence[Family]) -> Iterator[tuple[Array, Array]]:
    """Yield two arrays for each family, with one entry for the n-gram that starts at each item.

    The first holds the n-gram's key, with its row number in the bits above. The second says whether the n-gram lies
    within one row; the others must be ignored.
    """
    for family_number, family in enumerate(families):
        hashes, row_bits = sequences.items(family.analyzer, family.edges)
        span = family.offsets[-1]
        size = max(len(hashes) - span, 0)
        keys = _keys_of_items([hashes[offset : offset + size] for offset in family.offsets], family_number)
        keys |= row_bits[:size]
        yield keys, row_bits[:size] == row_bits[span:]


def count(
    rows: Rows, families: Sequence[Family], buckets: int = 0, correct_units: CorrectUnits | None = None
) -> Sparse:
    """Return how often each n-gram occurs in each row, as a sparse matrix.

    Its column indices are the n-grams' keys, or their buckets if `buckets` is given. The counts have the smallest type
    that holds them. Pass one batch of rows at a time: see `batches_of`.
    """
    sequences = ItemSequences(rows, correct_units)
    row_keys = np.concatenate([keys[is_in_one_row] for keys, is_in_one_row in ngram_keys(sequences, families)])
    if buckets:
        keys = row_keys & KEY_MASK
        row_keys ^= keys ^ bucket_of(keys, buckets)
    distinct, counts = sort_and_count(row_keys)
    bounds = np.searchsorted(distinct, np.arange(len(rows) + 1, dtype=np.uint64) << np.uint64(KEY_BITS))
    distinct &= KEY_MASK
    return Sparse(bounds, distinct.view(np.int64), counts.astype(np.min_scalar_type(counts.max(initial=0))))


def bucket_of(keys: Array, buckets: int) -> Array:
    """Return each key's bucket, from 0 to `buckets` - 1."""
    return np.asarray((mix_bits(keys) >> np.uint64(32)) % np.uint64(buckets))


def item_hashes(rows: Rows) -> tuple[Array, Array]:
    """Return the hash of each token (or each unit, for rows without tokens), and how many each row has."""
    batches = batches_of(rows)
    analyzer = "unit" if rows.tokens is None else "word"
    items_of_batches = [ItemSequences(batch).items(analyzer, edges=False) for batch in batches]
    rows_of = [(items.rows >> np.uint64(KEY_BITS)).view(np.int64) for items in items_of_batches]
    lengths = [np.bincount(row_of, minlength=len(batch)) for row_of, batch in zip(rows_of, batches, strict=True)]
    return np.concatenate([items.hashes for items in items_of_batches]), np.concatenate(lengths)


def batches_of(rows: Rows) -> list[Rows]:
    """Return the rows in batches that are small enough for `count`."""
    return [batch_between(rows, bounds) for bounds in row_batch_bounds(rows)]


def row_batch_bounds(rows: Rows) -> list[tuple[int, int]]:
    """Return the start and end of each batch of rows. A token counts as two characters."""
    return batch_bounds(
        lengths_of(rows.texts) if rows.tokens is None else 2 * lengths_of(rows.tokens), _BATCH_CHARACTERS
    )


def batch_between(rows: Rows, bounds: tuple[int, int]) -> Rows:
    """Return the texts and tokens of the rows from one bound to the other."""
    return Rows(rows.texts, rows.tokens).slice_rows(*bounds)
