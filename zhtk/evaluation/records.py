"""The outcomes of a batch of labelled records: by a model, or by the predictions that they hold."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.hashing import fingerprints
from zhtk.core.hierarchy import is_below
from zhtk.core.labels import LabelSet, class_name, folded, label_sets, listed
from zhtk.core.rows import Record, identifying_texts
from zhtk.core.scores import Report
from zhtk.evaluation.outcomes import TOP, Evaluation, Outcomes, outcomes_of
from zhtk.io.batch import Batch
from zhtk.io.records import no_labelled_rows
from zhtk.io.spellings import one_spelling
from zhtk.models.model import Model


class Judged(NamedTuple):
    outcomes: Outcomes | None  # None if no row has a label
    wrong: Batch  # with their predictions
    unlabelled: int
    fingerprints: Array  # of the labelled rows, if there is a model
    first: list[Record]  # the first row, to show if none has a label


@dataclass
class Totals:
    """Of all the batches that have been judged."""

    evaluation: Evaluation = field(default_factory=Evaluation)
    unlabelled: int = 0
    fingerprints: list[Array] = field(default_factory=list)
    first: list[Record] = field(default_factory=list)

    def add(self, judged: Judged) -> None:
        if judged.outcomes:
            self.evaluation.add(judged.outcomes)
        self.unlabelled += judged.unlabelled
        self.fingerprints.append(judged.fingerprints)
        self.first = self.first or judged.first

    def report(self, model: Model | None, precision: float | None) -> Report:
        if not self.evaluation.pairs:
            raise no_labelled_rows(self.unlabelled, self.first)
        report = self.evaluation.report(model.class_names if model else None, precision)
        report["unlabelled"] = self.unlabelled
        if model:
            report["train_overlap"] = round(model.seen.share_seen(np.concatenate(self.fingerprints)) * report["rows"])
        return report


def judge(batch: Batch, model: Model | None) -> Judged:
    sets = label_sets([record.get("label") for record in batch.records])
    labelled = batch.only([position for position, labels in enumerate(sets) if labels is not None])
    records, unlabelled, prints = labelled.records, sets.count(None), np.zeros(0, np.uint64)
    if not records:
        return Judged(None, labelled, unlabelled, prints, batch.records[:1])
    truths = [labels for labels in sets if labels is not None]
    if model:
        probabilities, known = model.probabilities(records)
        truths = [labels or () for labels in one_spelling(truths, model.class_names)]
        outcomes = outcomes_of(probabilities, known, truths, model.class_names, model.labelling)
        prints = fingerprints(identifying_texts(records))
    else:
        outcomes = _as_predicted(labelled, truths)
    positions = [position for position, (true, guess) in enumerate(outcomes.pairs) if not _agree(true, guess)]
    wrong = labelled.only(positions)
    if model and positions:
        wrong = replace(wrong, records=list(map(dict, wrong.records)))
        model.write_predictions(wrong.records, probabilities[positions], known[positions])
    return Judged(outcomes, wrong, unlabelled, prints, batch.records[:1])


def _agree(true: LabelSet, guess: LabelSet | None) -> bool:
    """As far down as the row is labelled."""
    return true == guess or (guess is not None and len(true) == len(guess) == 1 and is_below(guess[0], true[0]))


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
        answers += (
            (score, name in truth or any(is_below(true, name) for true in truth))
            for name, score in zip(names, scores, strict=False)
            if not any(is_below(name, true) for true in truth)
        )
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
