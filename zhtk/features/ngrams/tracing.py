"""Traces hashed n-grams back to the text that they came from."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import KEY_BITS
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import EDGE, KEY_MASK, CorrectUnits, Family, ItemSequences, batches_of, ngram_keys
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.text.spacing import join_words

# How each analyzer's items are joined into the text of an n-gram.
_JOINERS: dict[str, Callable[[Any], str]] = {"word": " ".join, "unit": lambda units: reduce(join_words, units)}


def ngram_texts(rows: Rows, families: Sequence[Family], vocabulary: Vocabulary) -> list[str]:
    """Return the text of each n-gram in the vocabulary, by finding it in these rows. The families must have no gaps."""
    names = np.full(len(vocabulary), "", object)
    is_named = np.zeros(len(vocabulary) + 1, bool)
    is_named[-1] = True  # so that unknown n-grams, whose column is -1, are skipped
    for batch in batches_of(rows):
        sequences = ItemSequences(batch)
        for family, (keys, is_in_one_row) in zip(families, ngram_keys(sequences, families), strict=True):
            columns = vocabulary.locate((keys & KEY_MASK).view(np.int64))
            unnamed = np.flatnonzero(is_in_one_row & ~is_named[columns])
            if len(unnamed):
                items = sequences.spellings(family.analyzer)
                length = len(family.offsets)
                pieces = [items[start : start + length] for start in unnamed.tolist()]
                names[columns[unnamed]] = (
                    pieces if isinstance(items, str) else list(map(_JOINERS[family.analyzer], pieces))
                )
                is_named[columns[unnamed]] = True
    return list(names.tolist())


def divide_among_words(
    amounts: Sparse,
    rows: Rows,
    families: Sequence[Family],
    words: list[list[str]],
    correct_units: CorrectUnits | None = None,
) -> Array:
    """Divide each n-gram's amount evenly among the items that it covers, and return the total for each word.

    `amounts` has a row for each of `rows`, and its column indices are n-gram keys. `words` are each row's tokens, or
    else a segmentation of its text. The result has one number for each word, row after row. `correct_units` is
    that with which the n-grams were counted.
    """
    word_starts = _word_starts(rows.spaced_texts, words)
    totals = np.zeros(len(word_starts))
    if not len(amounts.indices):
        return totals
    row_keys = amounts.row_of_entry.astype(np.uint64) << np.uint64(KEY_BITS) | amounts.indices.view(np.uint64)
    sequences = ItemSequences(rows, correct_units)
    for family, (keys, is_in_one_row) in zip(families, ngram_keys(sequences, families), strict=True):
        entries = np.minimum(np.searchsorted(row_keys, keys), len(row_keys) - 1)
        matches = np.flatnonzero(is_in_one_row & (row_keys[entries] == keys))
        if not len(matches):
            continue
        is_not_edge = sequences.items(family.analyzer, family.edges).hashes != EDGE
        word_of_item = np.full(len(is_not_edge), -1)
        if family.analyzer == "word":
            word_of_item[is_not_edge] = np.arange(len(word_starts))
        else:
            word_of_item[is_not_edge] = _word_at(word_starts, sequences.positions(family.analyzer))
        covered_words = word_of_item[matches[:, None] + family.offsets]
        entries = np.broadcast_to(entries[matches, None], covered_words.shape)[covered_words >= 0]
        shares = amounts.values[entries] / np.bincount(entries)[entries]
        totals += np.bincount(covered_words[covered_words >= 0], shares, len(word_starts))
    return totals


def _word_at(word_starts: Array, positions: Array) -> Array:
    """Return the index of the word that holds each position."""
    return np.searchsorted(word_starts, positions, side="right") - 1


def _word_starts(texts: list[str], words: list[list[str]]) -> Array:
    """Return where each word starts in the texts, when these are joined by spaces."""
    starts = []
    text_start = 0
    for text, row in zip(texts, words, strict=True):
        position = 0
        for word in row:
            position = text.index(word, position)
            starts.append(text_start + position)
            position += len(word)
        text_start += len(text) + 1
    return np.array(starts, np.int64)
