"""Words that the traffic has and the training rows had not, and the groups of rows that they point to."""

from collections import Counter
from itertools import chain, compress
from typing import NamedTuple, TypedDict

import numpy as np
from scipy.stats import hypergeom

from zhtk.core.arrays import Array, is_among
from zhtk.core.errors import excerpt
from zhtk.models.off_topic.detector import Profile, word_keys
from zhtk.text.masking.identifiers import masked
from zhtk.training.off_topic import is_ordinary

_LEAST_RISE = 2.5  # times as common as in training
_LEAST_SHARE, _LEAST_ROWS = 0.005, 4
_MOST_TOTAL = 3000  # a word in more rows than this cannot be new by chance
_CANDIDATES, _KEYWORDS, _EXAMPLES = 5, 6, 3


class NewWord(TypedDict):
    word: str
    rows: int
    training_rows: int
    with_low_score: bool  # if so, only such rows are counted: a known word that has come into a new use
    by_chance: float  # how many words would stand out so much by chance


class _Counts(NamedTuple):
    """Of the rows that hold each word, in two samples."""

    before: Array
    now: Array
    trained: int
    rows: int

    @property
    def least(self) -> float:
        return max(_LEAST_ROWS, _LEAST_SHARE * self.rows)

    @property
    def is_new(self) -> Array:
        return np.asarray((self.now >= self.least) & (self.now * self.trained >= _LEAST_RISE * self.before * self.rows))


class Candidate(TypedDict):
    rows: int
    share: float
    unfamiliar: float  # share of its rows
    is_real: bool  # beyond chance
    keywords: list[str]
    examples: list[str]


def new_words(profile: Profile, cut: list[set[str]], is_low: Array) -> list[NewWord]:
    """The most surprising first, by Fisher's exact test of each."""
    everywhere, low = (Counter(chain.from_iterable(rows)) for rows in (cut, compress(cut, is_low.tolist())))
    words = [word for word, rows in everywhere.items() if rows >= _LEAST_ROWS]
    keys = word_keys(words)
    is_known = is_among(keys, profile.word_keys)
    before = np.array([[not is_ordinary(word) for word in words]] * 2, np.int64)  # a profile would not keep one row's
    before[:, is_known] = profile.word_rows[:, np.searchsorted(profile.word_keys, keys[is_known])]
    samples = [
        _Counts(before[at], np.array([now[word] for word in words], np.int64), int(profile.sizes[at]), len(cut))
        for at, now in enumerate([everywhere, low])
        if profile.sizes[at]
    ]
    found: list[tuple[float, NewWord]] = []
    for number, counts in enumerate(samples):
        at = np.flatnonzero(counts.is_new)
        chances = hypergeom.cdf(
            counts.before[at], counts.trained + counts.rows, counts.trained, (counts.before + counts.now)[at]
        )
        expected = np.maximum(sum(_expected_by_chance(chances, sample) for sample in samples), chances)
        for one, chance, by_chance in zip(at.tolist(), chances.tolist(), expected.tolist(), strict=True):
            rows, trained = int(counts.now[one]), int(counts.before[one])
            found.append(
                (
                    chance,
                    NewWord(
                        word=words[one],
                        rows=rows,
                        training_rows=trained,
                        with_low_score=bool(number),
                        by_chance=by_chance,
                    ),
                )
            )
    likeliest = {word["word"]: word for _, word in sorted(found, key=lambda pair: (-pair[0], pair[1]["word"]))}
    return _without_parts(list(likeliest.values()))


def _expected_by_chance(chances: Array, counts: _Counts) -> Array:
    """Bonferroni's correction, with what each word could attain: most are too rare ever to stand out."""
    expected, totals = np.zeros(len(chances)), counts.before + counts.now
    distinct = np.unique(totals[(totals >= counts.least) & (totals <= _MOST_TOTAL)], return_counts=True)
    for total, words in zip(*distinct, strict=True):
        before = np.arange(total + 1)
        before = before[counts._replace(before=before, now=total - before).is_new]
        each = np.exp(hypergeom.logpmf(before, counts.trained + counts.rows, counts.trained, total))
        attainable = np.append(0, np.cumsum(each))
        expected += words * attainable[np.searchsorted(attainable, chances * (1 + 1e-6), side="right") - 1]
    return expected


def _without_parts(found: list[NewWord]) -> list[NewWord]:
    """疫 and 情 say nothing beside 疫情, which takes over their surprise."""
    wholes = [one for one in found if len(one["word"]) > 1]
    kept = []
    for one in found:
        holders = (whole for whole in wholes if len(one["word"]) == 1 and one["word"] in whole["word"])
        if (holder := next((whole for whole in holders if 2 * whole["rows"] > one["rows"]), None)) is None:
            kept.append(one)
        else:
            holder["by_chance"] = min(holder["by_chance"], one["by_chance"])
    return sorted(kept, key=lambda one: (one["by_chance"], one["word"]))


def candidate_classes(
    new: list[NewWord], words: list[set[str]], texts: list[str], is_low: Array, is_unfamiliar: Array, level: float
) -> list[Candidate]:
    """Each grows from the most surprising word that is left. One within chance is shown only if it is unfamiliar."""
    everywhere, left, found = Counter(chain.from_iterable(words)), set(range(len(words))), list[Candidate]()
    for seed in new[: 20 * _CANDIDATES]:
        among = {row for row in left if is_low[row] or not seed["with_low_score"]}
        rows = {row for row in among if seed["word"] in words[row]}
        if 2 * len(rows) <= seed["rows"] or len(rows) < _LEAST_ROWS:
            continue
        within = Counter(chain.from_iterable(words[row] for row in rows))
        companions = {one["word"] for one in new if 2 * within[one["word"]] > one["rows"]}
        rows = {row for row in among if not companions.isdisjoint(words[row])}
        unfamiliar = float(is_unfamiliar[list(rows)].mean())
        if seed["by_chance"] >= level and unfamiliar < 0.5:
            continue
        left -= rows
        typical = sorted(within, key=lambda word: (-(within[word] ** 2) / everywhere[word], word))
        keywords = [word for word in typical if len(word) > 1 and within[word] > 1][:_KEYWORDS]
        examples = sorted(rows, key=lambda row: (-len(words[row].intersection(keywords)) / len(words[row]) ** 0.5, row))
        found.append(
            {
                "rows": len(rows),
                "share": len(rows) / len(words),
                "unfamiliar": unfamiliar,
                "is_real": seed["by_chance"] < level,
                "keywords": keywords or [seed["word"]],
                "examples": [excerpt(masked(texts[row]), 80) for row in examples[:_EXAMPLES]],
            }
        )
    return found[:_CANDIDATES]
