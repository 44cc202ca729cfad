"""Guesses labels from the classes' names and keywords alone, for `--classes` when no row has a label."""

from dataclasses import replace

import numpy as np

from zhtk.core.arrays import Array
from zhtk.models.base import Examples
from zhtk.models.blends.blend import Blend
from zhtk.training.plan import TrainingPlan
from zhtk.training.weak_labels.pseudo_labels import (
    CHARACTER_NGRAMS,
    WORD_NGRAMS,
    align_to_prior,
    class_prior,
    label_most_confident,
    one_hot_labels,
    tfidf,
)
from zhtk.training.weak_labels.semi import EM_FINAL_SHARE, expectation_maximisation

_MAX_ROWS = 4000  # every pair of rows is compared, so more are sampled down to this
_KEYWORDS_WEIGHT = 0.5  # of shared n-grams in the first guess, beside similar meaning
_FIRST_GUESS_WEIGHT = 0.3  # in each later round
_RIDGE_ALPHA = 4.0
_ROUNDS = 4


def label_by_descriptions(plan: TrainingPlan, examples: Examples) -> Examples:
    """Return the examples with guessed labels.

    With pretrained vectors, each row is first matched to the descriptions. Its guess is then corrected, round by
    round, by the guesses of similar rows. Other kinds use naive Bayes.
    """
    classifier = plan.new_classifier()
    if not isinstance(classifier, Blend):
        classes = label_most_confident(examples, *expectation_maximisation(examples), EM_FINAL_SHARE)
        return replace(examples, classes=classes)
    random_ranks = np.random.default_rng(examples.seed).permutation(len(examples))
    examples = examples.where((random_ranks < _MAX_ROWS) | examples.is_description)
    by_meaning, embeddings = classifier.match_descriptions(examples)
    ngrams = tfidf(examples, CHARACTER_NGRAMS + WORD_NGRAMS).matrix
    ngram_similarities = (ngrams @ ngrams.T).toarray()
    by_keywords = ngram_similarities @ one_hot_labels(examples)
    first_guess = _standardise(_standardise(by_meaning.logits) + _KEYWORDS_WEIGHT * _standardise(by_keywords))
    # Kernel ridge regression predicts each row from the others. Off its diagonal, this inverse gives their weights.
    kernel = embeddings @ embeddings.T + ngram_similarities + _RIDGE_ALPHA * np.eye(len(embeddings), dtype=np.float32)
    weights_of_others = -np.linalg.inv(kernel)
    np.fill_diagonal(weights_of_others, 0)
    scores = first_guess
    for _ in range(_ROUNDS):
        probabilities = align_to_prior(2 * _standardise(scores), class_prior(examples))
        from_others = weights_of_others @ (probabilities - probabilities.mean(axis=0))
        scores = _standardise(from_others) + _FIRST_GUESS_WEIGHT * first_guess
    has_scores = by_meaning.has_known_features | by_keywords.any(axis=1)
    return replace(examples, classes=label_most_confident(examples, scores, has_scores, EM_FINAL_SHARE))


def _standardise(scores: Array) -> Array:
    """Give each class's scores a mean of 0 and a standard deviation of 1."""
    return np.asarray((scores - scores.mean(axis=0)) / np.maximum(scores.std(axis=0), 1e-9))
