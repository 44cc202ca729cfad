"""Turns rows into the ids that a network embeds. A token is a word or, without `seg`, a character.

Each position in a row has several columns of ids. A network's `layout` says which:
    tokens: The token. With `ngrams`, also its bigram and, for a word, its first and last characters.
    trigrams: The token, its bigram and its trigram.
    parsed: The same as `tokens`, and then the position of the word's dependency head.
    characters: A position is a character. The columns are its word, the character, its bigram (with `ngrams`),
        and the position of its word in the row.
"""

from itertools import chain

import numpy as np

from zhtk.core.arrays import Array, isin_sorted, offsets, segment_sums, sort_and_count
from zhtk.core.errors import DataError, UsageError
from zhtk.core.hashing import GOLDEN_RATIO, KEY_BITS, code_points, hash_segments, hash_strings, lengths_of, mix_bits
from zhtk.core.rows import Rows
from zhtk.features.copies import copy_groups
from zhtk.features.encoders.batches import Sequences, Windows
from zhtk.features.ngrams.counting import item_hashes
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.features.privacy import ordinary_words

_MAX_EMBEDDINGS = 600_000  # the size limit of the vocabulary


def _extend_ngrams(hashes: Array, ngram_hashes: Array, lengths: Array) -> Array:
    """Return for each item the hash of the n-gram that ends just before it, extended by the item.

    `ngram_hashes` contains the n-gram that ends at each item, and `lengths` the number of items in each row. A row's
    first item extends a start symbol.
    """
    previous = np.roll(ngram_hashes, 1)
    previous[offsets(lengths)[:-1][lengths > 0]] = 1
    return mix_bits(previous * GOLDEN_RATIO + hashes)


def _hash_columns(rows: Rows, layout: str, ngrams: bool) -> tuple[Array, list[Array], Array | None]:
    """Return the rows' lengths, the layout's columns of hashes, and its column of positions if it has one.

    Each column contains the values of all rows, concatenated. A hash of 0 means that there is nothing to embed.
    """
    if layout not in ("tokens", "trigrams") and rows.tokens is None:
        raise UsageError("this kind reads words, so its steps must include seg")
    tokens, lengths = item_hashes(rows)
    bigrams = _extend_ngrams(tokens, tokens, lengths)
    if layout == "trigrams":
        return lengths, [tokens, bigrams, _extend_ngrams(tokens, bigrams, lengths)], None
    if rows.tokens is None:
        return lengths, [tokens, bigrams] if ngrams else [tokens], None
    words = list(chain.from_iterable(rows.tokens))
    word_lengths = lengths_of(words)
    points = code_points("".join(words))
    characters = np.append(hash_segments(points, np.ones(len(points), np.int64)), np.uint64(0))
    if layout == "characters":
        character_counts = segment_sums(word_lengths, offsets(lengths))
        word_positions = np.arange(len(words)) - np.repeat(offsets(lengths)[:-1], lengths)
        columns = [np.repeat(tokens, word_lengths), characters[:-1]]
        if ngrams:
            columns.append(_extend_ngrams(characters[:-1], characters[:-1], character_counts))
        return character_counts, columns, np.repeat(word_positions, word_lengths)
    word_bounds = offsets(word_lengths)
    first_and_last = [
        np.where(word_lengths > 1, characters[index], np.uint64(0)) for index in (word_bounds[:-1], word_bounds[1:] - 1)
    ]
    columns = [tokens, bigrams, *first_and_last] if ngrams else [tokens]
    if layout != "parsed":
        return lengths, columns, None
    if rows.heads is None:
        raise UsageError("this kind reads dependency arcs, so its steps must end in: seg | parse")
    return lengths, columns, np.fromiter(chain.from_iterable(rows.heads), np.int64, len(tokens))


def key_of(hashes: Array) -> Array:
    """Return the vocabulary key of each 64-bit hash, which is its top `KEY_BITS` bits."""
    return np.asarray(hashes >> np.uint64(64 - KEY_BITS)).view(np.int64)


def learn_vocabulary(rows: Rows, layout: str, ngrams: bool) -> Vocabulary:
    """Return the vocabulary: the tokens and n-grams that occur in at least two different texts, and ordinary dictionary
    words.

    If there are too many distinct keys, only the most frequent are kept.
    """
    lengths, columns, _ = _hash_columns(rows, layout, ngrams)
    text_numbers = np.repeat(copy_groups(rows).astype(np.uint64), lengths)
    # A text's number is mixed into each key, so that equal sums are repeats within one text or its copies.
    keys = np.concatenate([key_of(column) for column in columns])
    once_per_text = np.unique(keys.view(np.uint64) + np.tile(mix_bits(text_numbers), len(columns)), return_index=True)[
        1
    ]
    keys, frequencies = sort_and_count(keys[once_per_text])
    min_texts = 2 if len(keys) <= _MAX_EMBEDDINGS else np.sort(frequencies)[-_MAX_EMBEDDINGS] + 1
    is_kept = frequencies >= min_texts
    if min_texts == 2 and (words := ordinary_words(rows)):
        is_kept |= isin_sorted(keys, np.sort(key_of(hash_strings(words))))
    keys = keys[is_kept & (keys > 0)]
    if not len(keys):
        raise DataError("there is nothing to learn from: the texts are empty after the steps")
    return Vocabulary(keys)


def encode(rows: Rows, layout: str, ngrams: bool, vocabulary: Vocabulary) -> Sequences:
    """Return the rows as columns of ids. An id is a position in the vocabulary plus 1, and 0 if it is unknown."""
    lengths, hashes, positions = _hash_columns(rows, layout, ngrams)
    ids = np.column_stack([vocabulary.locate(key_of(column)) + 1 for column in hashes])
    has_known_features = segment_sums(ids.max(axis=1) > 0, offsets(lengths), np.int64) > 0
    columns = ids if positions is None else np.column_stack([ids, positions])
    return Sequences(offsets(lengths), columns.astype(np.int32), has_known_features)


def windows_of(rows: Sequences, layout: str, max_length: int) -> Windows:
    """Split each long row into windows of up to `max_length` positions, for prediction.

    In some layouts the last column contains positions in the row. These are changed to positions in the window.
    """
    windows = rows.windows(max_length)
    sequences = windows.sequences
    if len(sequences) == len(rows):
        return windows
    has_positions = layout in ("characters", "parsed")
    is_nonempty = sequences.lengths > 0
    if has_positions:
        starts = sequences.bounds[:-1][is_nonempty]
        row_starts = np.repeat(rows.bounds[:-1], windows.counts)[is_nonempty]
        first_positions = sequences.columns[starts, -1] if layout == "characters" else starts - row_starts
        sequences.columns[:, -1] -= np.repeat(first_positions, sequences.lengths[is_nonempty]).astype(np.int32)
    ids = sequences.columns[:, :-1] if has_positions else sequences.columns
    sequences.has_known_features = segment_sums(ids.max(axis=1) > 0, sequences.bounds, np.int64) > 0
    return windows
