"""Learns what a polite word says about the class, where the training rows clearly show that it says something.

In a shop's chat, 不好意思 makes the class "apology" more likely. A classifier that read the word would give weight to
each of its n-grams, and they would outvote a short message. So the classifier reads the message alone, and the word
adds one weight to the logits, as it would in naive Bayes.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, pack_json, unpack_json
from zhtk.io.model_file.state import State, require
from zhtk.text.polite_words import SYNONYMS

_MIN_TEXTS = 3  # a word gets a weight for a class only if this many texts of the class hold it
_MIN_EVIDENCE = 3.5  # the least log likelihood ratio of the G-test. More is needed with many classes
_SHRINKAGE = 0.7  # multiplies each weight, because the message already says a part of what the polite word does
# If this share of its texts are in one class, a word is a part of the message, as 谢谢 is in a good review.
_MIN_SHARE_OF_MESSAGE_WORD = 0.6
_MIN_TEXTS_OF_MESSAGE_WORD = 8


class PoliteWeights(NamedTuple):
    """Holds the polite words that count, and what each adds to the logits."""

    index_of_word: dict[str, int]  # each word's row in `table`. Synonyms share one
    table: Array  # sets of synonyms × classes

    def counted(self, words: Iterable[str]) -> dict[int, str]:
        """Return the rows of the table that these polite words use, each with one of its words."""
        return {self.index_of_word[word]: word for word in sorted(words) if word in self.index_of_word}

    def logits(self, words: Iterable[str]) -> Array:
        """Return what a text with these polite words adds to each class's logit."""
        return np.asarray(self.table[list(self.counted(words))].sum(axis=0))

    def to_state(self) -> dict[str, Array]:
        return {"polite_words": pack_json(self.index_of_word), "polite_weights": self.table}

    @classmethod
    def from_state(cls, state: dict[str, Array]) -> "PoliteWeights":
        return cls(unpack_json(state["polite_words"]), state["polite_weights"])

    @staticmethod
    def check_state(state: State, class_count: int) -> None:
        """Raise `DamagedModelError` if `fit_polite_weights` could not have made these arrays."""
        size = len(state.numbers("polite_weights", None, class_count))
        indices = state.json("polite_words")
        is_valid = isinstance(indices, dict) and all(type(at) is int and 0 <= at < size for at in indices.values())
        require(is_valid, "its polite words cannot be read")


def fit_polite_weights(
    words_of_row: Mapping[int, set[str]], classes: Array, groups: Array, class_count: int
) -> tuple[PoliteWeights, list[str]]:
    """Return the weights, and the words that say so much that the classifier should read them itself.

    `words_of_row` has the polite words of each row that has any. Rows with one number in `groups` count as one text.
    """
    rows_of_synonyms = defaultdict(list)
    for row, words in words_of_row.items():
        for word in sorted(words):
            rows_of_synonyms[SYNONYMS.get(word, (word,))].append(row)
    class_sizes = np.bincount(classes[np.unique(groups, return_index=True)[1]], minlength=class_count)
    index_of_word: dict[str, int] = {}
    table: list[Array] = []
    message_words: list[str] = []
    for synonyms, rows in rows_of_synonyms.items():
        first_copies = np.unique(groups[rows], return_index=True)[1]
        counts = np.bincount(classes[rows][first_copies], minlength=class_count)
        weights = _class_weights(counts, class_sizes)
        top_count = counts[weights > 0].max(initial=0)
        if top_count >= max(_MIN_SHARE_OF_MESSAGE_WORD * counts.sum(), _MIN_TEXTS_OF_MESSAGE_WORD):
            message_words += synonyms
        elif top_count:
            index_of_word |= dict.fromkeys(synonyms, len(table))
            table.append(weights)
    return PoliteWeights(index_of_word, np.array(table, np.float32).reshape(-1, class_count)), message_words


def _class_weights(counts: Array, class_sizes: Array) -> Array:
    """Return a word's weight for each class, given how many texts of each class hold it.

    The weight is 0 unless a G-test finds the word clearly more often in that class than in the others.
    """
    other_counts = counts.sum() - counts
    share_of_texts = np.clip(class_sizes / class_sizes.sum(), 1e-9, 1 - 1e-9)
    expected = counts.sum() * share_of_texts
    evidence = counts * np.log(np.maximum(counts, 1) / expected)
    evidence += other_counts * np.log(np.maximum(other_counts, 1) / (counts.sum() - expected))
    is_clear = (counts > expected) & (counts >= _MIN_TEXTS) & (evidence >= _MIN_EVIDENCE + np.log(len(counts) / 2) / 2)
    # How many times as often the word is in the class's texts as in the others. The 1 keeps that finite.
    ratio = (counts / share_of_texts) / ((other_counts + 1) / (1 - share_of_texts))
    return np.where(is_clear, _SHRINKAGE * np.log(np.maximum(ratio, 1)), 0)
