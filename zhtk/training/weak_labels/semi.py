"""The four methods of `--semi`. Each scores the unlabelled rows, and the model also trains on the surest guesses."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from zhtk.core.arrays import Array
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.blends.blend import Blend
from zhtk.runtime.notes import progress, progress_handler
from zhtk.training.plan import TrainingPlan
from zhtk.training.weak_labels.label_names import with_label_names
from zhtk.training.weak_labels.pseudo_labels import (
    CHARACTER_NGRAMS,
    WORD_NGRAMS,
    align_to_prior,
    class_prior,
    label_most_confident,
    one_hot_labels,
    tfidf,
    with_unit_margin,
)
from zhtk.training.weak_labels.sheet import uses_names_and_titles

_SELF_TRAINING_ROUNDS = 8  # of co-training too
_FINAL_SHARE = 0.8  # of the unlabelled rows that get a label in the end
_METHOD_WEIGHT = 0.3  # of a method's scores, beside those of `wordvec` or `semantic`
_EM_ROUNDS = 12
_EM_SMOOTHING = 0.03  # naive Bayes' alpha
_EM_INVERSE_TEMPERATURE = 2.0
_EM_LABELS_WEIGHT = 0.1  # the least weight of all the labelled rows, against that of all the unlabelled ones
EM_FINAL_SHARE = 0.9
_GRAPH_NEIGHBOURS = 30
_GRAPH_ALPHA = 0.9  # how much a row takes from its neighbours, as in scikit-learn's LabelSpreading
_GRAPH_ROUNDS = 30


def label_unlabelled_rows(plan: TrainingPlan, examples: Examples) -> Examples:
    """Return the examples with labels for most of the unlabelled rows, guessed by the plan's `--semi` method."""
    classifier = plan.new_classifier()
    if uses_names_and_titles(classifier):
        examples = with_label_names(examples)
    if plan.semi == "self":
        scores = _self_training(plan, examples)
    elif plan.semi == "co":
        scores = _co_training(examples)
    elif plan.semi == "graph":
        scores = _label_spreading(examples)
    else:
        scores = expectation_maximisation(examples)
    if isinstance(classifier, Blend):
        classes = _guess_with_vectors(classifier, examples, scores)
    else:
        classes = label_most_confident(examples, *scores, EM_FINAL_SHARE if plan.semi == "em" else _FINAL_SHARE)
    return replace(examples, classes=classes)


def _guess_with_vectors(blend: Blend, examples: Examples, method_scores: Scores) -> Array:
    """Return the rows' classes, with the guesses of a blend that is fitted on the labelled rows.

    From few labels, pretrained vectors guess far better than n-grams do. So the method's scores only help to choose
    which of the blend's guesses to trust.
    """
    blend_scores = _fit_and_score_all(blend, examples, examples.classes)
    blend_logits, method_logits = (
        with_unit_margin(scores.logits - scores.logits.mean(axis=0)) for scores in (blend_scores, method_scores)
    )
    combined = blend_logits + _METHOD_WEIGHT * method_logits
    guesses = label_most_confident(examples, combined, blend_scores.has_known_features, _FINAL_SHARE)
    return np.where(guesses == blend_scores.logits.argmax(axis=1), guesses, examples.classes)


def _self_training(plan: TrainingPlan, examples: Examples) -> Scores:
    """Train on the model's own most confident predictions, with more of them in each round."""
    new_classifier: Callable[[], Kind] = plan.new_classifier
    if plan.new_classifier().is_slow(examples):  # a quick kind does the rounds in its place
        quick_kind = DEFAULT_KIND if examples.rows.vectors is None else "svm"
        new_classifier = partial(kind_class(quick_kind), quick_kind, {})
    classes = examples.classes
    for round_number, share in enumerate(_shares_by_round(examples)):
        progress("self-training", round_number, _SELF_TRAINING_ROUNDS)
        scores = _fit_and_score_all(new_classifier(), examples, classes)
        classes = label_most_confident(examples, *scores, share)
    return scores


def _co_training(examples: Examples) -> Scores:
    """Let naive Bayes on characters label rows for naive Bayes on words, and the reverse."""
    as_characters = replace(examples, rows=replace(examples.rows, vectors=tfidf(examples, CHARACTER_NGRAMS)))
    as_words = replace(examples, rows=replace(examples.rows, vectors=tfidf(examples, WORD_NGRAMS)))
    labels_from_characters = labels_from_words = examples.classes
    for round_number, share in enumerate(_shares_by_round(examples)):
        progress("co-training", round_number, _SELF_TRAINING_ROUNDS)
        by_characters = _fit_and_score_all(kind_class("nb")("nb", {}), as_characters, labels_from_words)
        by_words = _fit_and_score_all(kind_class("nb")("nb", {}), as_words, labels_from_characters)
        labels_from_characters = label_most_confident(examples, *by_characters, share)
        labels_from_words = label_most_confident(examples, *by_words, share)
    return Scores(
        by_characters.logits + by_words.logits, by_characters.has_known_features | by_words.has_known_features
    )


def _shares_by_round(examples: Examples) -> list[float]:
    """Return the share of the unlabelled rows to label in each round. The first about doubles the labelled rows."""
    first = min((examples.classes >= 0).sum() / (examples.classes < 0).sum(), _FINAL_SHARE / 4)
    return list(np.geomspace(first, _FINAL_SHARE, _SELF_TRAINING_ROUNDS).tolist())


def _fit_and_score_all(classifier: Kind, examples: Examples, classes: Array) -> Scores:
    """Fit on the rows that have a class in `classes`, and return the scores of every row."""
    with progress_handler(None):
        classifier.fit(replace(examples, classes=classes).labelled)
    return classifier.scores(examples.rows)


def expectation_maximisation(examples: Examples) -> Scores:
    """Fit naive Bayes again and again to its own probabilities for the unlabelled rows, after Nigam et al."""
    vectors = tfidf(examples, CHARACTER_NGRAMS + WORD_NGRAMS)
    matrix, prior = vectors.matrix, class_prior(examples)
    unlabelled = np.flatnonzero((examples.classes < 0) & vectors.is_nonzero)
    responsibilities = one_hot_labels(examples)
    label_weight = max(_EM_LABELS_WEIGHT * len(unlabelled) / responsibilities.sum(), 1)
    responsibilities *= label_weight
    for round_number in range(_EM_ROUNDS):
        progress("expectation and maximisation", round_number, _EM_ROUNDS)
        counts = matrix.T @ responsibilities + _EM_SMOOTHING * (label_weight if round_number == 0 else 1)
        scores = matrix @ np.log(counts / counts.sum(axis=0))
        if len(unlabelled):
            responsibilities[unlabelled] = align_to_prior(_EM_INVERSE_TEMPERATURE * scores[unlabelled], prior)
    return Scores(scores, vectors.is_nonzero)


def _label_spreading(examples: Examples) -> Scores:
    """Spread the labels over a graph of each row's nearest neighbours, after Zhou et al."""
    from zhtk.features.neighbours import neighbour_links

    vectors = examples.rows.vectors or tfidf(examples, CHARACTER_NGRAMS + WORD_NGRAMS)
    graph = neighbour_links(vectors.normalised(), _GRAPH_NEIGHBOURS)
    degree_scales = (1 / np.sqrt(graph.sum(axis=1) + 1e-9))[:, None].astype(np.float32)
    labels = one_hot_labels(examples)
    labels = labels / np.maximum(labels.sum(axis=0), 1)  # each class starts with the same total weight
    spread = labels
    for _ in range(_GRAPH_ROUNDS):
        spread = _GRAPH_ALPHA * degree_scales * (graph @ (degree_scales * spread)) + labels
    totals = spread.sum(axis=1, keepdims=True)
    return Scores(np.log(spread / (totals + 1e-30) + 1e-3), totals[:, 0] > 0)
