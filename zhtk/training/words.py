"""Chooses the words that a model keeps in readable form, so that `explain` can list each class's strongest ones."""

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hashing import lengths_of
from zhtk.features.copies import count_texts
from zhtk.models.base import Examples
from zhtk.text.masking.identifiers import identifying_words
from zhtk.text.segmenter import Segmenter

_MAX_SAMPLE_ROWS = 5000
_MAX_SAMPLE_CHARACTERS = 200_000
_MAX_ROW_LENGTH = 1000  # in characters or tokens; the rest of a row is ignored
_MAX_WORDS = 10_000


def common_words(examples: Examples, is_trained: Array) -> list[str]:
    """Return the common words of a sample of the training rows.

    Numbers, parts of identifiers such as e-mail addresses, and words that only one text holds are left out, because
    they may identify a person.
    """
    rows = examples.rows.take(_sample_classes_evenly(examples, np.flatnonzero(is_trained)))
    total_lengths = np.cumsum(lengths_of(rows.texts).clip(max=_MAX_ROW_LENGTH))
    rows = rows.slice_rows(0, int(np.searchsorted(total_lengths, _MAX_SAMPLE_CHARACTERS)))
    if rows.tokens is None:
        words_of_rows = Segmenter().cut([text[:_MAX_ROW_LENGTH] for text in rows.texts])
    else:
        words_of_rows = [tokens[:_MAX_ROW_LENGTH] for tokens in rows.tokens]
    counts = count_texts(list(map(_without_identifying_words, rows.texts, words_of_rows)), rows)
    return sorted(word for word, count in counts.most_common(_MAX_WORDS) if count > 1 and word.isalpha())


def _without_identifying_words(text: str, words: list[str]) -> list[str]:
    identifying = identifying_words(text, words)
    return [word for word in words if word not in identifying]


def _sample_classes_evenly(examples: Examples, positions: Array) -> list[int]:
    """Return the first row of each class, then the second of each, and so on, without duplicates."""
    classes = examples.classes[positions] + 1  # the unlabelled rows count as one more class
    by_class = np.argsort(classes, kind="stable")
    rank_in_class = np.arange(len(by_class)) - offsets(np.bincount(classes))[classes[by_class]]
    sample = positions[by_class][np.argsort(rank_in_class, kind="stable")[:_MAX_SAMPLE_ROWS]]
    row_of_group = dict(zip(examples.groups[sample].tolist(), sample.tolist(), strict=True))
    return list(row_of_group.values())
