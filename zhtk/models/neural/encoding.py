"""From rows to the numbers that a network embeds. A token is a word or, without seg, a character."""

from itertools import chain

import numpy as np

from zhtk.arrays import Array, distinct_counts, offsets, segment_sums
from zhtk.errors import DataError, UsageError
from zhtk.features.neural.batches import Sequences
from zhtk.features.ngrams import KEY_BITS, item_hashes
from zhtk.features.vocabulary import Vocabulary
from zhtk.hashing import GOLDEN, code_points, hash_segments, lengths_of, mix
from zhtk.rows import Rows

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
    """Every token, and the n-grams that occur twice. On large data, the commonest of them."""
    first, *others = map(key_of, _keys(rows, layout, ngrams)[1])
    keys, counts = distinct_counts(np.concatenate([first, first, *others]))
    keys, counts = keys[keys > 0], counts[keys > 0]
    if not len(keys):
        raise DataError("there is nothing to learn from: the texts are empty after the steps")
    least = max(2, np.sort(counts)[-_MOST_EMBEDDINGS:][0] + (len(keys) > _MOST_EMBEDDINGS))
    return Vocabulary(keys[counts >= least])


def encode(rows: Rows, layout: str, ngrams: bool, vocabulary: Vocabulary) -> Sequences:
    lengths, hashes, numbers = _keys(rows, layout, ngrams)
    ids = np.column_stack([vocabulary.locate(key_of(column)) + 1 for column in hashes])
    known = segment_sums(ids.max(axis=1) > 0, offsets(lengths), np.int64) > 0
    columns = ids if numbers is None else np.column_stack([ids, numbers])
    return Sequences(offsets(lengths), columns.astype(np.int32), known)
