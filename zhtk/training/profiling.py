"""Making a model's profile, with ceilings on unfamiliar texts' scores that are as strict as calibration allows."""

from collections import Counter
from collections.abc import Callable
from itertools import chain, compress

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import lengths_of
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


class Profiler:
    def __init__(self, examples: Examples, is_trained: Array) -> None:
        self._examples = examples
        at = np.flatnonzero(is_trained)
        # In the order of their fingerprints, which is as good as random.
        at = at[np.unique(examples.groups[at], return_index=True)[1][:_MOST_TEXTS]]
        texts = texts_of(examples.rows.take(at.tolist()))
        count = max(
            int(np.searchsorted(np.cumsum(lengths_of(texts)), _MOST_CHARACTERS)), min(len(at), 10 * _LEAST_TEXTS)
        )
        self._texts, self._groups = texts[:count], examples.groups[at[:count]]
        self._familiarity, self._leaving_out = Familiarity.learn(self._texts)
        self._usual = self._leaving_out.of(self._texts) if self.has_enough else np.zeros(1)
        self._strictness = _UNCHECKED_STRICTNESS
        self._scores = np.full(len(self._texts), np.nan)  # where they were held out

    @property
    def has_enough(self) -> bool:
        return len(self._texts) >= _LEAST_TEXTS and len(self._familiarity.keys) > 0

    def _knots(self, strictness: float) -> Array:
        knots = np.quantile(self._usual, _SHARES_BELOW * strictness) - 1e-3  # so that equal texts are all above
        return np.array([knots[0] - max(self._usual.std() / 2, 1e-3), *knots])

    def settle(self, scored: Array, is_harmless: Callable[[Array], bool]) -> Array:
        """Take the strictest ceilings that are harmless to the held-out rows, and return those rows' own."""
        if not self.has_enough:
            return np.ones(len(scored))
        texts, is_counted = (
            texts_of(self._examples.rows.take(scored.tolist())),
            np.isin(self._examples.groups[scored], self._groups),
        )
        values = np.where(is_counted, self._leaving_out.of(texts), self._familiarity.of(texts))
        harmless = (at for at in _STRICTNESSES if is_harmless(ceilings_at(values, self._knots(at))))
        self._strictness = next(harmless, _STRICTNESSES[-1])
        return ceilings_at(values, self._knots(self._strictness))

    def keep_scores(self, scored: Array, scores: Array) -> None:
        groups = self._examples.groups[scored]
        is_counted = np.isin(groups, self._groups)
        self._scores[np.searchsorted(self._groups, groups[is_counted])] = scores[is_counted]

    def profile(self) -> Profile | None:
        if not self.has_enough:
            return None
        held_out, cut = self._scores[~np.isnan(self._scores)], words_and_characters(self._texts)
        low_score = np.quantile(held_out, [_LOW_SHARE]) if len(held_out) else np.zeros(1)
        counts, low = (Counter(chain.from_iterable(rows)) for rows in (cut, compress(cut, self._scores < low_score)))
        # As with n-grams, one row's word is kept only if it is an ordinary one.
        words = [word for word, rows in counts.items() if rows > 1 or is_ordinary(word)]
        keys, first = np.unique(word_keys(words), return_index=True)
        rows = np.array([[found[word] for word in words] for found in (counts, low)], np.int32)[:, first]
        knots = self._knots(self._strictness)
        sizes = np.array([len(self._texts), len(held_out), (ceilings_at(self._usual, knots) <= UNFAMILIAR).sum()])
        return Profile(self._familiarity, knots, keys, rows, sizes, low_score)


def is_ordinary(word: str) -> bool:
    return word >= "\u2e80" and (len(word) == 1 or is_dictionary_word(word))
