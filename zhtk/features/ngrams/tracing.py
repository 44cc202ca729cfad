"""From hashed n-grams back to the text that they came from."""

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import KEY_BITS
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import EDGE, KEY_MASK, Family, Levels, occurrences, parts_of
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.text.spacing import join_words

_JOINERS: dict[str, Callable[[Any], str]] = {"word": " ".join, "unit": lambda units: reduce(join_words, units)}


def spell_out(rows: Rows, families: Sequence[Family], vocabulary: Vocabulary) -> list[str]:
    """The text of each n-gram, for contiguous families."""
    names = np.full(len(vocabulary), "", object)
    is_named = np.zeros(len(vocabulary) + 1, bool)
    is_named[-1] = True
    for part in parts_of(rows):
        levels = Levels(part)
        for family, (keys, is_whole) in zip(families, occurrences(levels, families), strict=True):
            places = vocabulary.locate((keys & KEY_MASK).view(np.int64))
            new = np.flatnonzero(is_whole & ~is_named[places])
            if len(new):
                items, length = levels.spellings(family.level), len(family.places)
                pieces = [items[at : at + length] for at in new.tolist()]
                names[places[new]] = pieces if isinstance(items, str) else list(map(_JOINERS[family.level], pieces))
                is_named[places[new]] = True
    return list(names.tolist())


def share_out(amounts: Sparse, rows: Rows, families: Sequence[Family], words: list[list[str]]) -> Array:
    """Each word's total, where each n-gram's amount is divided evenly among the places that it covers.

    The columns of `amounts` are keys. `words` are the tokens, or else a segmentation of the texts.
    """
    starts = _word_starts(rows.spaced, words)
    totals = np.zeros(len(starts))
    if not len(amounts.indices):
        return totals
    wanted = amounts.row_of_entry.astype(np.uint64) << np.uint64(KEY_BITS) | amounts.indices.view(np.uint64)
    levels = Levels(rows)
    for family, (keys, is_whole) in zip(families, occurrences(levels, families), strict=True):
        entries = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
        at = np.flatnonzero(is_whole & (wanted[entries] == keys))
        if not len(at):
            continue
        is_real = levels.items(family.level, family.edges).hashes != EDGE
        word_of = np.full(len(is_real), -1)
        is_words = family.level == "word"
        word_of[is_real] = np.arange(len(starts)) if is_words else _within(starts, levels.positions(family.level))
        covered = word_of[at[:, None] + family.places]
        entries = np.broadcast_to(entries[at, None], covered.shape)[covered >= 0]
        parts = amounts.values[entries] / np.bincount(entries)[entries]
        totals += np.bincount(covered[covered >= 0], parts, len(starts))
    return totals


def _within(starts: Array, positions: Array) -> Array:
    return np.searchsorted(starts, positions, side="right") - 1


def _word_starts(texts: list[str], words: list[list[str]]) -> Array:
    starts, before = [], 0
    for text, row in zip(texts, words, strict=True):
        done = 0
        for word in row:
            done = text.index(word, done)
            starts.append(before + done)
            done += len(word)
        before += len(text) + 1
    return np.array(starts, np.int64)
