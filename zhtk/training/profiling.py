"""Making a model's profile, with ceilings on unfamiliar texts' scores that are as strict as calibration allows."""

from collections import Counter
from collections.abc import Callable
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, is_among, offsets
from zhtk.core.hashing import lengths_of
from zhtk.core.sparse import Sparse
from zhtk.features.familiarity import Familiarity
from zhtk.models.base import Examples
from zhtk.models.profile import UNFAMILIAR, Profile, ceilings_at, texts_of, word_keys, words_and_characters
from zhtk.text.segmenter import is_dictionary_word

_LEAST_TEXTS = 30
_MOST_TEXTS, _MOST_CHARACTERS = 10_000, 300_000
# At the strictest, these shares of ordinary rows lie below the last four knots.
_SHARES_BELOW = np.array([0.02, 0.045, 0.17, 0.19])
_STRICTNESSES = (1.0, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1)
_UNCHECKED_STRICTNESS = 0.3
_LOW_SHARE = 0.15


class Sample(NamedTuple):
    """What a profile needs from a sample of the training texts. None of it waits for a classifier."""

    groups: Array  # in order
    familiarity: Familiarity
    leaving_out: Familiarity
    usual: Array  # each text's familiarity, when it is left out
    word_keys: Array
    words: Sparse  # texts × those keys


def sample_of(examples: Examples, is_trained: Array) -> Sample | None:
    """None if the texts are too few."""
    at = np.flatnonzero(is_trained)
    # In the order of their fingerprints, which is as good as random.
    at = at[np.unique(examples.groups[at], return_index=True)[1][:_MOST_TEXTS]]
    texts = texts_of(examples.rows.take(at))
    texts = texts[: max(int(np.searchsorted(np.cumsum(lengths_of(texts)), _MOST_CHARACTERS)), 10 * _LEAST_TEXTS)]
    if len(texts) < _LEAST_TEXTS:
        return None
    familiarity, leaving_out = Familiarity.learn(texts)
    if not len(familiarity.keys):
        return None
    return Sample(examples.groups[at[: len(texts)]], familiarity, leaving_out, leaving_out.of(texts), *_words(texts))


def _words(texts: list[str]) -> tuple[Array, Sparse]:
    cut = words_and_characters(texts)
    # As with n-grams, one row's word is kept only if it is an ordinary one.
    words = [word for word, rows in Counter(chain.from_iterable(cut)).items() if rows > 1 or is_ordinary(word)]
    keys, first = np.unique(word_keys(words), return_index=True)
    number = {words[at]: column for column, at in enumerate(first.tolist())}
    columns = np.fromiter(map(number.get, chain.from_iterable(cut), repeat(-1)), np.int32)
    return keys, Sparse(offsets(lengths_of(cut)), columns, np.ones(len(columns), bool)).select(columns >= 0)


class Profiler:
    def __init__(self, examples: Examples, sample: Callable[[], Sample | None]) -> None:
        self._examples, self._sample = examples, sample
        self._strictness = _UNCHECKED_STRICTNESS
        self._scored_groups, self._scores = np.zeros(0, np.uint64), np.zeros(0)

    def settle(self, scored: Array, is_harmless: Callable[[Array], bool]) -> Array:
        """Take the strictest ceilings that are harmless to the held-out rows, and return those rows' own."""
        if not (sample := self._sample()):
            return np.ones(len(scored))
        texts = texts_of(self._examples.rows.take(scored))
        is_counted = is_among(self._examples.groups[scored], sample.groups)
        values = np.where(is_counted, sample.leaving_out.of(texts), sample.familiarity.of(texts))
        harmless = (at for at in _STRICTNESSES if is_harmless(ceilings_at(values, _knots(sample, at))))
        self._strictness = next(harmless, _STRICTNESSES[-1])
        return ceilings_at(values, _knots(sample, self._strictness))

    def keep_scores(self, scored: Array, scores: Array) -> None:
        self._scored_groups, self._scores = self._examples.groups[scored], scores

    def profile(self) -> Profile | None:
        if not (sample := self._sample()):
            return None
        scores, is_counted = np.full(len(sample.groups), np.nan), is_among(self._scored_groups, sample.groups)
        scores[np.searchsorted(sample.groups, self._scored_groups[is_counted])] = self._scores[is_counted]
        held_out = scores[~np.isnan(scores)]
        low_score = np.quantile(held_out, [_LOW_SHARE]) if len(held_out) else np.zeros(1)
        parts = sample.words, sample.words.take_rows(np.flatnonzero(scores < low_score))
        rows = np.array([np.bincount(part.indices, minlength=len(sample.word_keys)) for part in parts], np.int32)
        knots = _knots(sample, self._strictness)
        sizes = np.array([len(scores), len(held_out), (ceilings_at(sample.usual, knots) <= UNFAMILIAR).sum()])
        return Profile(sample.familiarity, knots, sample.word_keys, rows, sizes, low_score)


def _knots(sample: Sample, strictness: float) -> Array:
    knots = np.quantile(sample.usual, _SHARES_BELOW * strictness) - 1e-3  # so that equal texts are all above
    return np.array([knots[0] - max(sample.usual.std() / 2, 1e-3), *knots])


def is_ordinary(word: str) -> bool:
    return word >= "\u2e80" and (len(word) == 1 or is_dictionary_word(word))
