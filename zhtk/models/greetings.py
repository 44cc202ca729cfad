"""Lets a model ignore greetings and thanks, except those that tell its classes apart.

Training rows seldom hold greetings, so a model learns chance weights for their characters. A polite caller would then
get another answer. So the greetings are taken out of the rows on their way into the classifier, both in training and
in prediction. The records, their tokens and the recipe do not change. `text/greetings.py` finds the greetings.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from zhtk.core.arrays import Array, pack_json, unpack_json
from zhtk.core.disk_list import Item, LargeListBuilder
from zhtk.core.rows import Rows
from zhtk.io.model_file.state import State, require
from zhtk.text.greetings import MESSAGE, WORD_ROLES, Greetings, built_in_greetings

# A polite word keeps its weight if, of the different texts that hold it, enough are in one class, and chance would
# seldom put so many there. So 谢谢 can show that a review is a good one.
_MIN_TEXTS = 5
_MIN_SHARE_IN_CLASS = 0.6
_MIN_LOG_LIKELIHOOD_RATIO = 6.0
_BATCH_SIZE = 10_000  # rows that are held in memory at a time


def fit_greetings(rows: Rows, classes: Array, groups: Array) -> tuple[Greetings, Rows]:
    """Return the greetings that a model of these labelled rows should ignore, and the rows without them.

    Rows with the same number in `groups` are copies of one text.
    """
    built_in = built_in_greetings()
    rows_of_word = defaultdict(list)
    candidates = _rows_with_greetings(built_in, rows)
    for row, text in zip(candidates, _texts_of(rows.take(candidates)), strict=True):
        for word in built_in.polite_words_in(text):
            rows_of_word[word].append(row)
    class_shares = np.bincount(classes) / len(classes)
    informative = []
    for word, word_rows in rows_of_word.items():
        _, first_copies = np.unique(groups[word_rows], return_index=True)
        if _points_to_one_class(classes[word_rows][first_copies], class_shares):
            informative.append(word)
    greetings = Greetings({**built_in.roles, **dict.fromkeys(informative, MESSAGE)}) if informative else built_in
    return greetings, _edit_rows(greetings, rows, candidates)


def _points_to_one_class(classes: Array, class_shares: Array) -> bool:
    """Return whether clearly more of some texts are in one class than its share of all rows. This is a G-test."""
    counts = np.bincount(classes)
    share, expected = counts.max() / len(classes), class_shares[counts.argmax()]
    if len(classes) < _MIN_TEXTS or share < _MIN_SHARE_IN_CLASS or share <= expected:
        return False
    divergence = share * np.log(share / expected)
    if share < 1:
        divergence += (1 - share) * np.log((1 - share) / (1 - expected))
    return bool(len(classes) * divergence >= _MIN_LOG_LIKELIHOOD_RATIO)


def without_greetings(greetings: Greetings, rows: Rows) -> Rows:
    """Return the rows with the greetings taken out of their texts and tokens."""
    return _edit_rows(greetings, rows, _rows_with_greetings(greetings, rows))


def words_without_greetings(
    greetings: Greetings | None, rows: Rows, words: list[list[str]]
) -> tuple[list[list[str]], Array]:
    """Return what `without_greetings` leaves of each row's words, and a mask over all the words of those that stay."""
    kept_words = list(words)
    is_kept = [[True] * len(row_words) for row_words in words]
    if greetings:
        for row in _rows_with_greetings(greetings, rows):
            remainders = greetings.remove_from_words(rows.texts[row], words[row])
            kept_words[row] = [word for word in remainders if word]
            is_kept[row] = [bool(word) for word in remainders]
    return kept_words, np.fromiter(chain.from_iterable(is_kept), bool)


def _texts_of(rows: Rows) -> Sequence[str]:
    """Return each row's text, or its joined tokens if it has no text."""
    if rows.tokens is None or all(rows.texts):
        return rows.texts
    return [text or "".join(tokens) for text, tokens in zip(rows.texts, rows.tokens, strict=True)]


def _rows_with_greetings(greetings: Greetings, rows: Rows) -> list[int]:
    return [row for row, spans in enumerate(map(greetings.spans, _texts_of(rows))) if spans]


def _edit_rows(greetings: Greetings, rows: Rows, positions: list[int]) -> Rows:
    """Return the rows, with the greetings taken out of those at these positions."""
    if not positions:
        return rows
    chosen = rows.take(positions)
    texts = _replace_items(rows.texts, dict(zip(positions, map(greetings.remove, chosen.texts), strict=True)))
    if rows.tokens is None or chosen.tokens is None:
        return replace(rows, texts=texts)
    new_tokens = {
        position: [word for word in greetings.remove_from_words(text, tokens) if word]
        for position, text, tokens in zip(positions, chosen.texts, chosen.tokens, strict=True)
    }
    return replace(rows, texts=texts, tokens=_replace_items(rows.tokens, new_tokens), heads=None)


def _replace_items(items: Sequence[Item], replacements: dict[int, Item]) -> Sequence[Item]:
    """Return a copy of a list or a `DiskList`, with new items at some positions."""
    builder = LargeListBuilder[Item](not isinstance(items, list))
    for start in range(0, len(items), _BATCH_SIZE):
        batch = items[start : start + _BATCH_SIZE]
        builder.extend(map(replacements.get, range(start, start + len(batch)), batch))
    return builder.finish()


def greetings_to_state(greetings: Greetings) -> dict[str, Array]:
    """Return the array in which a model keeps its vocabulary of greetings."""
    return {"greetings": pack_json(dict(greetings.roles))}


def greetings_from_state(state: dict[str, Array]) -> Greetings | None:
    """Return the greetings that a model ignores, or None if it ignores none, as no model of format 1 or 2 does."""
    return Greetings(unpack_json(state["greetings"])) if "greetings" in state else None


def check_greetings(state: State) -> None:
    """Raise `DamagedModelError` if the vocabulary from a model file is not one that `fit_greetings` could make."""
    if "greetings" in state:
        roles = state.json("greetings")
        is_valid = isinstance(roles, dict) and roles and all(word and roles[word] in WORD_ROLES for word in roles)
        require(is_valid, "its greetings cannot be read")
