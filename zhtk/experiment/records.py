"""The outcomes of a batch of labelled records: by a model, or by the predictions that they hold."""

from typing import Any, NamedTuple

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError
from zhtk.experiment.evaluation import TOP, Outcomes, outcomes_of
from zhtk.hashing import fingerprints
from zhtk.io.batch import Batch
from zhtk.labels import LabelSet, class_name, folded, label_sets, listed, one_spelling
from zhtk.models.model import Model
from zhtk.rows import Record, identifying_texts


class Judged(NamedTuple):
    outcomes: Outcomes | None  # None if no row has a label
    wrong: Batch  # with their predictions
    unlabelled: int
    fingerprints: Array  # of the labelled rows, if there is a model


def judge(batch: Batch, model: Model | None) -> Judged:
    sets = label_sets([record.get("label") for record in batch.records])
    labelled = batch.only([position for position, labels in enumerate(sets) if labels is not None])
    records, unlabelled, prints = labelled.records, sets.count(None), np.zeros(0, np.uint64)
    if not records:
        return Judged(None, labelled, unlabelled, prints)
    truths = [labels for labels in sets if labels is not None]
    if model:
        probabilities, known = model.probabilities(records)
        truths = [labels or () for labels in one_spelling(truths, model.class_names)]
        outcomes = outcomes_of(probabilities, known, truths, model.class_names, model.labelling)
        prints = fingerprints(identifying_texts(records))
    else:
        outcomes = _as_predicted(labelled, truths)
    positions = [position for position, (true, guess) in enumerate(outcomes.pairs) if true != guess]
    wrong = labelled.only(positions)
    if model and positions:
        model.answer(wrong.records, probabilities[positions], known[positions])
    return Judged(outcomes, wrong, unlabelled, prints)


def _as_predicted(batch: Batch, truths: list[LabelSet]) -> Outcomes:
    records = batch.records
    for position, record in enumerate(records):
        if "pred" not in record:
            raise DataError(f"{batch.where(position)}: no 'pred' to score. Give a model with -m, or run predict first")
    guesses = label_sets([record["pred"] for record in records])
    truths = [labels or () for labels in one_spelling(truths, {name for guess in guesses for name in guess or ()})]
    is_multilabel = any(isinstance(record["pred"], list) for record in records)
    pairs = list(zip(truths, guesses, strict=True))
    return Outcomes(pairs, _answers(records, truths), _listed_in_top(records, truths), is_multilabel)


def _answers(records: list[Record], truths: list[LabelSet]) -> Array | None:
    answers: list[tuple[Any, bool]] = []
    for record, truth in zip(records, truths, strict=True):
        names = [name for name in map(class_name, listed(record["pred"])) if name]
        scores = listed(record.get("score"))
        if names and len(names) != len(scores):
            return None
        answers += ((score, name in truth) for name, score in zip(names, scores, strict=False))
    are_probabilities = all(type(score) in (int, float) and 0 <= score <= 1 for score, _ in answers)
    return np.array(answers, np.float64).reshape(-1, 2) if are_probabilities else None


def _listed_in_top(records: list[Record], truths: list[LabelSet]) -> int | None:
    """From the `top` that predict wrote, if it is long enough."""
    tops: list[Any] = [record.get("top") for record in records]
    if not all(isinstance(top, list) and (len(top) >= TOP or not top) for top in tops):
        return None
    likeliest = ([class_name(one.get("label")) for one in top[:TOP] if isinstance(one, dict)] for top in tops)
    return sum(
        len(truth) == 1 and folded(truth[0]) in map(folded, filter(None, names))
        for truth, names in zip(truths, likeliest, strict=True)
    )
