"""From rows to the numbers that a network embeds. A token is a word or, without seg, a character."""

from itertools import chain

import numpy as np

from zhtk.core.arrays import Array, is_among, offsets, segment_sums, sort_and_count
from zhtk.core.errors import DataError, UsageError
from zhtk.core.hashing import GOLDEN, KEY_BITS, code_points, hash_segments, hash_strings, lengths_of, mix
from zhtk.core.rows import Rows
from zhtk.features.copies import copy_groups
from zhtk.features.encoders.batches import Sequences, Windows
from zhtk.features.ngrams.counting import item_hashes
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.features.privacy import ordinary_words

_MOST_EMBEDDINGS = 600_000


def _with_previous(hashes: Array, earlier: Array, lengths: Array) -> Array:
    """The hash of each item after the `earlier` hash of the item before it, or after the row's start."""
    before = np.roll(earlier, 1)
    before[offsets(lengths)[:-1][lengths > 0]] = 1
    return mix(before * GOLDEN + hashes)


def _keys(rows: Rows, layout: str, ngrams: bool) -> tuple[Array, list[Array], Array | None]:
    """The rows' lengths, columns of hashes (0 for none), and a column of plain numbers if the layout has one."""
    if layout != "tokens" and layout != "trigrams" and rows.tokens is None:
        raise UsageError("this kind reads words, so its steps must include seg")
    tokens, lengths = item_hashes(rows)
    pairs = _with_previous(tokens, tokens, lengths)
    if layout == "trigrams":
        return lengths, [tokens, pairs, _with_previous(tokens, pairs, lengths)], None
    if rows.tokens is None:
        return lengths, [tokens, pairs] if ngrams else [tokens], None
    words = list(chain.from_iterable(rows.tokens))
    sizes, points = lengths_of(words), code_points("".join(words))
    characters = np.append(hash_segments(points, np.ones(len(points), np.int64)), np.uint64(0))
    if layout == "characters":  # a position is a character, with its word and that word's place in the row
        counts = segment_sums(sizes, offsets(lengths))
        places = np.arange(len(words)) - np.repeat(offsets(lengths)[:-1], lengths)
        inner = [characters[:-1], _with_previous(characters[:-1], characters[:-1], counts)][: 1 + ngrams]
        return counts, [np.repeat(tokens, sizes), *inner], np.repeat(places, sizes)
    bounds = offsets(sizes)
    ends = [np.where(sizes > 1, characters[at], np.uint64(0)) for at in (bounds[:-1], bounds[1:] - 1)]
    columns = [tokens, pairs, *ends] if ngrams else [tokens]
    if layout != "parsed":
        return lengths, columns, None
    if rows.heads is None:
        raise UsageError("this kind reads dependency arcs, so its steps must end in: seg | parse")
    return lengths, columns, np.fromiter(chain.from_iterable(rows.heads), np.int64, len(tokens))


def key_of(hashes: Array) -> Array:
    return np.asarray(hashes >> np.uint64(64 - KEY_BITS)).view(np.int64)


def learn_vocabulary(rows: Rows, layout: str, ngrams: bool) -> Vocabulary:
    """Return what occurs in two different texts or more, and ordinary words. On large data, the commonest of them."""
    lengths, columns, _ = _keys(rows, layout, ngrams)
    row_of = np.repeat(copy_groups(rows).astype(np.uint64), lengths)
    # A text's number is mixed into each key, so that equal sums are repeats within one text or its copies.
    keys = np.concatenate([key_of(column) for column in columns])
    once_a_row = np.unique(keys.view(np.uint64) + np.tile(mix(row_of), len(columns)), return_index=True)[1]
    keys, frequencies = sort_and_count(keys[once_a_row])
    least = 2 if len(keys) <= _MOST_EMBEDDINGS else np.sort(frequencies)[-_MOST_EMBEDDINGS] + 1
    is_kept = frequencies >= least
    if least == 2 and (words := ordinary_words(rows)):
        is_kept |= is_among(keys, np.sort(key_of(hash_strings(words))))
    keys = keys[is_kept & (keys > 0)]
    if not len(keys):
        raise DataError("there is nothing to learn from: the texts are empty after the steps")
    return Vocabulary(keys)


def encode(rows: Rows, layout: str, ngrams: bool, vocabulary: Vocabulary) -> Sequences:
    lengths, hashes, numbers = _keys(rows, layout, ngrams)
    ids = np.column_stack([vocabulary.locate(key_of(column)) + 1 for column in hashes])
    known = segment_sums(ids.max(axis=1) > 0, offsets(lengths), np.int64) > 0
    columns = ids if numbers is None else np.column_stack([ids, numbers])
    return Sequences(offsets(lengths), columns.astype(np.int32), known)


def windows_of(rows: Sequences, layout: str, longest: int) -> Windows:
    """The last column of some layouts holds places in the row, which become places in the window."""
    windows = rows.windows(longest)
    parts = windows.parts
    if len(parts) == len(rows):
        return windows
    has_places = layout in ("characters", "parsed")
    is_filled = parts.lengths > 0
    if has_places:
        starts = parts.bounds[:-1][is_filled]
        row_starts = np.repeat(rows.bounds[:-1], windows.counts)[is_filled]
        firsts = parts.columns[starts, -1] if layout == "characters" else starts - row_starts
        parts.columns[:, -1] -= np.repeat(firsts, parts.lengths[is_filled]).astype(np.int32)
    ids = parts.columns[:, :-1] if has_places else parts.columns
    parts.known = segment_sums(ids.max(axis=1) > 0, parts.bounds, np.int64) > 0
    return windows
