"""Guessing labels for unlabelled rows. The kind is then trained on the guesses beside the labels."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets, softmax
from zhtk.core.errors import DataError
from zhtk.core.rows import Rows
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import Family, contiguous
from zhtk.features.ngrams.vectorizer import tfidf_vectors
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.base import Examples, Kind
from zhtk.models.blends.blend import Blend
from zhtk.models.classical.ngram_table import most_features
from zhtk.runtime.notes import progress, watching
from zhtk.text.segmenter import Segmenter
from zhtk.training.plan import Plan

_CHARACTERS, _WORDS = tuple(contiguous("unit", 2)), tuple(contiguous("word", 1))
_ROUNDS = 8
_LAST_SHARE = 0.8
_ALIGNING_ROUNDS = 10
_EM_ROUNDS = 12
_EM_SMOOTHING = 0.03
_EM_SHARPNESS = 2.0
_EM_LABELS_WEIGHT = 0.1  # of the labelled rows together, against the unlabelled together
_EM_SHARE = 0.9
_NEIGHBOURS = 30
_SPREADING = 0.9
_SPREADING_ROUNDS = 30
_MOST_GUESSED_ROWS = 4000  # from descriptions alone. Every pair of them is compared
_KEYWORDS_WEIGHT = 0.5
_FIRST_GUESS_WEIGHT = 0.3
_RIDGE = 4.0
_MENDING_ROUNDS = 4


def label_rest(plan: Plan, examples: Examples) -> Examples:
    methods: dict[Any, Callable[[Plan, Examples], Array]] = {"self": _self, "co": _co, "graph": _graph, "em": _em}
    return replace(examples, classes=methods[plan.semi](plan, examples))


def label_by_descriptions(plan: Plan, examples: Examples) -> Examples:
    """Where no text has a label. Each row's first guess is mended, round by round, by those of the rows like it."""
    classifier = plan.new_classifier()
    if not isinstance(classifier, Blend):
        return replace(examples, classes=_em(plan, examples))
    draws = np.random.default_rng(examples.seed).permutation(len(examples))
    examples = examples.where((draws < _MOST_GUESSED_ROWS) | examples.is_description)
    by_meaning, points = classifier.match_descriptions(examples)
    ngrams = _tfidf(examples, _CHARACTERS + _WORDS).matrix
    overlaps = (ngrams @ ngrams.T).toarray()
    by_keywords = overlaps @ _labels(examples)
    scores = first = _standardised(_standardised(by_meaning.values) + _KEYWORDS_WEIGHT * _standardised(by_keywords))
    # Kernel ridge regression's fit of each row, less the row's own part in it.
    influences = -np.linalg.inv(points @ points.T + overlaps + _RIDGE * np.eye(len(points), dtype=np.float32))
    np.fill_diagonal(influences, 0)
    for _ in range(_MENDING_ROUNDS):
        beliefs = _aligned(2 * _standardised(scores), _prior(examples))
        scores = _standardised(influences @ (beliefs - beliefs.mean(axis=0))) + _FIRST_GUESS_WEIGHT * first
    known = by_meaning.known | by_keywords.any(axis=1)
    return replace(examples, classes=_surest(examples, scores, known, _EM_SHARE))


def _standardised(scores: Array) -> Array:
    return np.asarray((scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9))


def _prior(examples: Examples) -> Array:
    """The labelled rows' class shares, drawn towards even as far as chance could explain their differences."""
    is_text = (examples.classes >= 0) & ~examples.is_description
    sizes = np.bincount(examples.classes[is_text], minlength=examples.class_count)
    sizes[examples.classes[examples.is_description]] += 1  # once, however many keywords a class has
    even = (sizes > 0) * sizes.sum() / np.count_nonzero(sizes)
    chi_square = ((sizes - even) ** 2).sum() / even.max()
    kept = max(1 - (np.count_nonzero(sizes) - 1) / max(chi_square, 1e-9), 0)
    return np.asarray((even + kept * (sizes - even)) / sizes.sum())


def _aligned(scores: Array, prior: Array) -> Array:
    """Probabilities whose mean is near the prior. Without this, one class grows until it has taken every row."""
    probabilities = softmax(scores - scores.mean(axis=0)) + 1e-12
    for _ in range(_ALIGNING_ROUNDS):
        probabilities *= prior / (probabilities.mean(axis=0) + 1e-30)
        probabilities /= probabilities.sum(axis=1, keepdims=True)
    return probabilities


def _surest(examples: Examples, scores: Array, known: Array, share: float) -> Array:
    """The classes, with guesses for the surest `share` of the unlabelled rows that each class is given."""
    classes, at = examples.classes.copy(), np.flatnonzero((examples.classes < 0) & known)
    if not len(at):
        return classes
    scores = scores[at].astype(np.float64)
    usual_lead = np.ptp(np.partition(scores, -2)[:, -2:], axis=1).mean()  # kinds differ in their scores' scale
    probabilities = _aligned(2 * scores / max(usual_lead, 1e-9), _prior(examples))
    guesses = probabilities.argmax(axis=1)
    second, best = np.partition(np.log(probabilities + 1e-300), -2)[:, -2:].T
    order = np.lexsort((second - best, guesses))
    sizes = np.bincount(guesses)
    is_sure = np.arange(len(at)) - offsets(sizes)[guesses[order]] < share * sizes[guesses[order]]
    classes[at[order[is_sure]]] = guesses[order[is_sure]]
    return classes


def _shares(examples: Examples) -> list[float]:
    """For each round. The first adds about as many rows as have labels."""
    first = min((examples.classes >= 0).sum() / (examples.classes < 0).sum(), _LAST_SHARE / 4)
    return list(np.geomspace(first, _LAST_SHARE, _ROUNDS).tolist())


def _guess(new: Callable[[], Kind], examples: Examples, classes: Array) -> tuple[Array, Array]:
    classifier = new()
    with watching(None):
        classifier.fit(replace(examples, classes=classes).labelled)
    return classifier.scores(examples.rows)


def _self(plan: Plan, examples: Examples) -> Array:
    """A slow kind lets a quick one do the rounds."""
    asked = plan.new_classifier()
    stand_in = DEFAULT_KIND if examples.rows.vectors is None else "svm"
    new = partial(kind_class(stand_in), stand_in, {}) if asked.is_slow(examples) else plan.new_classifier
    classes = examples.classes
    for round, share in enumerate(_shares(examples)):
        progress("self-training", round, _ROUNDS)
        classes = _surest(examples, *_guess(new, examples, classes), share)
    return classes


def _co(plan: Plan, examples: Examples) -> Array:
    """Naive Bayes on characters labels rows for naive Bayes on words, and the reverse."""
    views = [
        replace(examples, rows=replace(examples.rows, vectors=_tfidf(examples, kind))) for kind in (_CHARACTERS, _WORDS)
    ]
    taught = [examples.classes] * 2
    for round, share in enumerate(_shares(examples)):
        progress("co-training", round, _ROUNDS)
        found = [_guess(lambda: kind_class("nb")("nb", {}), *pair) for pair in zip(views, taught, strict=True)]
        taught = [_surest(examples, *scores, share) for scores in reversed(found)]
    return _surest(examples, found[0][0] + found[1][0], found[0][1] | found[1][1], _LAST_SHARE)


def _tfidf(examples: Examples, families: tuple[Family, ...]) -> Vectors:
    rows = examples.rows
    if not any(text for text in rows.spaced):
        raise DataError("this --semi method reads text, and the rows have none. Use self or graph")
    if rows.tokens is None and _WORDS[0] in families:
        rows = Rows(rows.texts, Segmenter().cut(rows.texts))
    min_df = 2 if len(rows) > 100 else 1
    return tfidf_vectors(rows, families, min_df, most_features(examples.class_count) // 2)


def _labels(examples: Examples) -> Array:
    return np.asarray(examples.classes[:, None] == np.arange(examples.class_count), np.float32)


def _em(plan: Plan, examples: Examples) -> Array:
    """Nigam et al.: naive Bayes is fitted to its own probabilities, again and again."""
    vectors = _tfidf(examples, _CHARACTERS + _WORDS)
    matrix, prior = vectors.matrix, _prior(examples)
    at = np.flatnonzero((examples.classes < 0) & vectors.known)
    beliefs = _labels(examples)
    weight = max(_EM_LABELS_WEIGHT * len(at) / beliefs.sum(), 1)
    beliefs *= weight
    for round in range(_EM_ROUNDS):
        progress("expectation and maximisation", round, _EM_ROUNDS)
        counts = matrix.T @ beliefs + _EM_SMOOTHING * (weight if round == 0 else 1)
        scores = matrix @ np.log(counts / counts.sum(axis=0))
        if len(at):
            beliefs[at] = _aligned(_EM_SHARPNESS * scores[at], prior)
    return _surest(examples, scores, vectors.known, _EM_SHARE)


def _graph(plan: Plan, examples: Examples) -> Array:
    """Zhou et al.'s label spreading, over each row's nearest neighbours."""
    from zhtk.features.neighbours import neighbour_links

    vectors = examples.rows.vectors or _tfidf(examples, _CHARACTERS + _WORDS)
    links = neighbour_links(vectors.normalised(), _NEIGHBOURS)
    scales = (1 / np.sqrt(links.sum(axis=1) + 1e-9))[:, None].astype(np.float32)
    labels = _labels(examples)
    beliefs = labels = labels / np.maximum(labels.sum(axis=0), 1)
    for _ in range(_SPREADING_ROUNDS):
        beliefs = _SPREADING * scales * (links @ (scales * beliefs)) + labels
    totals = beliefs.sum(axis=1, keepdims=True)
    return _surest(examples, np.log(beliefs / (totals + 1e-30) + 1e-3), totals[:, 0] > 0, _LAST_SHARE)
