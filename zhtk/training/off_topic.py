"""Fits the off-topic detector, which caps the score of texts that are unlike the training rows.

The caps are made as strict as they can be while the held-out rows stay well calibrated.
"""

from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, isin_sorted, offsets
from zhtk.core.han import FIRST_CJK
from zhtk.core.hashing import lengths_of
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.copies import count_texts
from zhtk.models.base import Examples
from zhtk.models.off_topic.detector import (
    OFF_TOPIC_CAP,
    OffTopicDetector,
    score_caps_at,
    texts_of,
    word_keys,
    words_and_characters,
)
from zhtk.models.off_topic.familiarity import Familiarity
from zhtk.text.segmenter import is_dictionary_word
from zhtk.training.held_out import HeldOutScores

_MIN_TEXTS = 30  # with fewer, a model has no detector
_MAX_TEXTS, _MAX_CHARACTERS = 10_000, 300_000  # the size of the sample that the detector learns from
# At strictness 1, these shares of the training texts lie below the last four knots of the cap's curve.
_KNOT_QUANTILES = np.array([0.02, 0.045, 0.17, 0.19])
_STRICTNESS_LEVELS = (1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1)  # tried in this order
_DEFAULT_STRICTNESS = 0.3  # when there are no held-out rows to try them on
_MAX_CALIBRATION_LOSS = 0.015  # the most that the caps may add to the calibration error
_LOW_SCORE_QUANTILE = 0.15  # `drift` calls a score low if it is below this quantile of the held-out scores


class TextSample(NamedTuple):
    """Holds what the detector needs from a sample of the training texts."""

    groups: Array  # of the sampled rows, sorted
    familiarity: Familiarity  # for new texts
    leave_one_out: Familiarity  # for the sampled texts, each as if it had been left out
    sample_familiarities: Array  # of the sampled texts, by `leave_one_out`
    word_keys: Array
    words: Sparse  # texts × word keys


def sample_texts(examples: Examples, is_trained: Array) -> TextSample | None:
    """Return a sample of the distinct training texts, or None if they are too few."""
    at = np.flatnonzero(is_trained)
    # In the order of their fingerprints, which is as good as random.
    at = at[np.unique(examples.groups[at], return_index=True)[1][:_MAX_TEXTS]]
    texts = texts_of(examples.rows.take(at))
    texts_within_limit = int(np.searchsorted(np.cumsum(lengths_of(texts)), _MAX_CHARACTERS))
    texts = texts[: max(texts_within_limit, 10 * _MIN_TEXTS)]
    if len(texts) < _MIN_TEXTS:
        return None
    familiarity, leave_one_out = Familiarity.fit(texts)
    if not len(familiarity.keys):
        return None
    groups = examples.groups[at[: len(texts)]]
    return TextSample(groups, familiarity, leave_one_out, leave_one_out.measure(texts), *_word_matrix(texts))


def _word_matrix(texts: list[str]) -> tuple[Array, Sparse]:
    """Return the keys of the words that a model may keep, and which texts hold each."""
    words_of_texts = words_and_characters(texts)
    row_counts = count_texts(words_of_texts, Rows(texts))
    # As with n-grams, a word of one row alone is kept only if it cannot identify anyone.
    words = [word for word, rows in row_counts.items() if rows > 1 or is_ordinary_word(word)]
    keys, first = np.unique(word_keys(words), return_index=True)
    column_of = {words[at]: column for column, at in enumerate(first.tolist())}
    columns = np.fromiter(map(column_of.get, chain.from_iterable(words_of_texts), repeat(-1)), np.int32)
    matrix = Sparse(offsets(lengths_of(words_of_texts)), columns, np.ones(len(columns), bool))
    return keys, matrix.select_entries(columns >= 0)


def is_ordinary_word(word: str) -> bool:
    """Return whether a word is one Chinese character or a dictionary word, and so not a name or a number."""
    return word >= FIRST_CJK and (len(word) == 1 or is_dictionary_word(word))


def fit_off_topic_detector(
    sample: TextSample | None, examples: Examples, held_out: HeldOutScores | None
) -> tuple[OffTopicDetector | None, Array | None]:
    """Return the detector, and the caps that it puts on the scores of the held-out rows."""
    if not sample:
        return None, None
    sample_scores = np.full(len(sample.groups), np.nan)  # known only for the sampled rows that were held out
    if not held_out:
        return _detector(sample, _knots(sample, _DEFAULT_STRICTNESS), sample_scores), None
    texts, groups = texts_of(examples.rows.take(held_out.rows)), examples.groups[held_out.rows]
    is_sampled = isin_sorted(groups, sample.groups)
    familiarities = np.where(is_sampled, sample.leave_one_out.measure(texts), sample.familiarity.measure(texts))
    top_probabilities = held_out.top_probabilities()
    knots = _strictest_knots(sample, familiarities, top_probabilities, held_out)
    score_caps = score_caps_at(familiarities, knots)
    capped_scores = np.minimum(top_probabilities, score_caps)
    sample_scores[np.searchsorted(sample.groups, groups[is_sampled])] = capped_scores[is_sampled]
    return _detector(sample, knots, sample_scores), score_caps


def _strictest_knots(
    sample: TextSample, familiarities: Array, top_probabilities: Array, held_out: HeldOutScores
) -> Array:
    """Return the strictest knots at which the capped scores fall only a little short of those rows' accuracy."""
    judged, is_right = held_out.top_class_outcomes()
    for strictness in _STRICTNESS_LEVELS:
        knots = _knots(sample, strictness)
        caps = score_caps_at(familiarities[judged], knots)
        is_capped = caps < top_probabilities[judged]
        if len(judged) and (is_right - caps)[is_capped].sum() <= _MAX_CALIBRATION_LOSS * len(judged):
            break
    return knots


def _knots(sample: TextSample, strictness: float) -> Array:
    """Return the familiarities at which the cap takes each of its fixed values."""
    familiarities = sample.sample_familiarities
    knots = np.quantile(familiarities, _KNOT_QUANTILES * strictness) - 1e-3  # so that equal texts are all above
    lowest = knots[0] - max(familiarities.std() / 2, 1e-3)
    return np.array([lowest, *knots])


def _detector(sample: TextSample, knots: Array, sample_scores: Array) -> OffTopicDetector:
    held_out_scores = sample_scores[~np.isnan(sample_scores)]
    low_score = np.quantile(held_out_scores, [_LOW_SCORE_QUANTILE]) if len(held_out_scores) else np.zeros(1)
    low_scoring_words = sample.words.take_rows(np.flatnonzero(sample_scores < low_score))
    word_rows = [
        np.bincount(words.indices, minlength=len(sample.word_keys)) for words in (sample.words, low_scoring_words)
    ]
    unfamiliar_rows = (score_caps_at(sample.sample_familiarities, knots) <= OFF_TOPIC_CAP).sum()
    sizes = np.array([len(sample_scores), len(held_out_scores), unfamiliar_rows])
    return OffTopicDetector(
        sample.familiarity, knots, sample.word_keys, np.array(word_rows, np.int32), sizes, low_score
    )
