"""The outcomes of a batch of labelled records: by a model, or by the predictions that they hold."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.hashing import fingerprints
from zhtk.core.hierarchy import is_below
from zhtk.core.labels import LabelSet, class_name, folded, label_set, label_sets, listed
from zhtk.core.rows import Record, identifying_texts, original_texts
from zhtk.core.scores import OffTopic, Report
from zhtk.evaluation.metrics import Pair
from zhtk.evaluation.outcomes import TOP, Evaluation, Outcomes, outcomes_of
from zhtk.io.batch import Batch
from zhtk.io.records import no_labelled_rows
from zhtk.io.spellings import one_spelling
from zhtk.models.labelling import DECIMALS
from zhtk.models.model import Model

OFF_TOPIC = "(off-topic)"
_SURE, _USUALLY_KEPT = 0.8, 0.95
_EXAMPLES = 3  # of each confusion


class Judge(NamedTuple):
    """Who answers, and what counts as right."""

    model: Model | None
    threshold: float | None = None
    off_topic: str | None = None  # the class whose rows should be rejected


class Judged(NamedTuple):
    batch: Batch  # the labelled rows. The wrong ones have their predictions
    outcomes: Outcomes | None = None  # of those that are not off-topic
    pairs: Sequence[Pair] = ()  # for each labelled row
    best: Array = np.zeros(0)  # each one's highest score, or -1 if it is rejected whatever the threshold
    is_stray: Array = np.zeros(0, bool)
    fingerprints: Array = np.zeros(0, np.uint64)  # if there is a model
    unlabelled: int = 0
    first: Sequence[Record] = ()  # the first row, to show if none has a label

    @property
    def is_right(self) -> list[bool]:
        return [agree(*pair) for pair in self.pairs]

    @property
    def wrong(self) -> Batch:
        return self.batch.only([at for at, is_right in enumerate(self.is_right) if not is_right])


@dataclass
class Totals:
    """Of all the batches that have been judged."""

    judge: Judge
    evaluation: Evaluation = field(default_factory=Evaluation)
    stray_pairs: Counter[Pair] = field(default_factory=Counter)
    parts: list[Judged] = field(default_factory=list)  # without their rows
    examples: dict[Pair, list[str]] = field(default_factory=dict)  # texts of each confusion, where they are known

    def add(self, judged: Judged) -> None:
        if judged.outcomes:
            self.evaluation.add(judged.outcomes)
        self.stray_pairs.update(compress(judged.pairs, judged.is_stray.tolist()))
        for pair, text in zip(judged.pairs, original_texts(judged.batch.records), strict=False):
            if not agree(*pair) and len(texts := self.examples.setdefault(pair, [])) < _EXAMPLES:
                texts.append(text)
        self.parts.append(judged._replace(batch=judged.batch.only([]), outcomes=None, pairs=()))

    def report(self, precision: float | None) -> Report:
        model, threshold, off_topic = self.judge
        unlabelled = sum(part.unlabelled for part in self.parts)
        if not self.evaluation.pairs:
            raise no_labelled_rows(unlabelled, [row for part in self.parts for row in part.first][:1])
        best, is_stray = (np.concatenate([getattr(part, name) for part in self.parts]) for name in ("best", "is_stray"))
        if off_topic and not is_stray.any():
            raise DataError(f"--off-topic '{off_topic}' is neither a file with rows nor the label of any row")
        evaluation, strays = self.evaluation, best[is_stray]
        if threshold is not None:  # only then can they be rejected, and so be right
            evaluation = replace(evaluation, pairs=evaluation.pairs + self.stray_pairs, stray_rows=len(strays))
        report = evaluation.report(model.class_names if model else None, precision, strays=strays[strays >= 0])
        report["unlabelled"] = unlabelled
        if threshold is not None:
            report["threshold"] = threshold
        if off_topic:
            report["off_topic"] = _off_topic(report, best[~is_stray], strays)
            report["unseen_labels"] = [name for name in report.get("unseen_labels", ()) if name != off_topic]
        if model:
            prints = np.concatenate([part.fingerprints for part in self.parts])[~is_stray]
            report["train_overlap"] = round(model.seen.share_seen(prints) * len(prints))
        return report


def _off_topic(report: Report, ordinary: Array, strays: Array) -> OffTopic:
    found = report["at_precision"]["threshold"] if "at_precision" in report else None
    usual = max(float(np.quantile(ordinary, 1 - _USUALLY_KEPT, method="lower")), 0)
    threshold = report.get("threshold", usual if found is None else found)
    return {
        "rows": len(strays),
        "threshold": threshold,
        "rejected": float((strays < threshold).mean()),
        "kept": float((ordinary >= threshold).mean()),
        "sure": float((strays >= _SURE).mean()),
    }


def judged_by(judge: Judge, batch: Batch) -> Judged:
    model, threshold, off_topic = judge
    sets = label_sets([record.get("label") for record in batch.records])
    labelled = batch.only([position for position, labels in enumerate(sets) if labels is not None])
    records, truths = labelled.records, [labels for labels in sets if labels is not None]
    if not records:
        return Judged(labelled, unlabelled=len(sets), first=batch.records[:1])
    is_stray = np.array([bool(off_topic) and set(map(folded, truth)) == {folded(str(off_topic))} for truth in truths])
    ordinary, prints = np.flatnonzero(~is_stray).tolist(), np.zeros(0, np.uint64)
    if model:
        answers, prints = model.answers(model.prepare(records)), fingerprints(identifying_texts(records))
        truths = [labels or () for labels in one_spelling(truths, model.class_names)]
        labelled = replace(labelled, records=(records := list(map(dict, records))))
        model.write_predictions(records, answers, threshold=threshold)
        best = np.where(answers.known, answers.scores.max(axis=1).round(DECIMALS), -1)
        own = [truths[row] for row in ordinary]
        outcomes = outcomes_of(answers.take(ordinary), own, model.class_names, model.labelling)
        guesses = label_sets([record["pred"] for record in records])
    else:
        guesses, best = _as_written(labelled, threshold, needs_scores=threshold is not None or bool(off_topic))
        known = {name for guess in guesses for name in guess or ()}
        truths = [labels or () for labels in one_spelling(truths, known)]
        outcomes = _as_predicted([records[row] for row in ordinary], [truths[row] for row in ordinary])
    if off_topic:
        is_rejected = np.array([not guess or set(map(folded, guess)) == {folded(off_topic)} for guess in guesses])
        best[is_rejected & np.array([bool(guess) for guess in guesses])] = -1
        for row in np.flatnonzero(is_stray).tolist():
            truths[row], guesses[row] = (off_topic,), (off_topic,) if is_rejected[row] else guesses[row]
    pairs = list(zip(truths, guesses, strict=True))
    outcomes.pairs = [pairs[row] for row in ordinary]
    return Judged(labelled, outcomes, pairs, best, is_stray, prints, sets.count(None))


def _as_written(batch: Batch, threshold: float | None, needs_scores: bool) -> tuple[list[LabelSet | None], Array]:
    """The predictions that the rows hold, less those below the threshold, and each row's highest score."""
    guesses, best = [], []
    for position, record in enumerate(batch.records):
        if "pred" not in record:
            raise DataError(f"{batch.where(position)}: no 'pred' to score. Give a model with -m, or run predict first")
        pred, scores = (
            record["pred"],
            [score for score in map(_probability, listed(record.get("score"))) if score is not None],
        )
        if needs_scores and label_set(pred) and len(scores) != len(listed(pred)):
            raise DataError(f"{batch.where(position)}: a threshold needs the probability of 'pred' in 'score'")
        if threshold and label_set(pred):
            kept = [name for name, score in zip(listed(pred), scores, strict=True) if score >= threshold]
            pred = kept if kept or isinstance(pred, list) else None
        guesses.append(label_set(pred))
        best.append(max(scores, default=-1.0))
    return guesses, np.array(best)


def _probability(score: Any) -> float | None:
    """A table holds it as text."""
    with suppress(TypeError, ValueError):
        if not isinstance(score, bool) and 0 <= float(score) <= 1:
            return float(score)
    return None


def agree(true: LabelSet, guess: LabelSet | None) -> bool:
    """As far down as the row is labelled."""
    return true == guess or (guess is not None and len(true) == len(guess) == 1 and is_below(guess[0], true[0]))


def _as_predicted(records: list[Record], truths: list[LabelSet]) -> Outcomes:
    is_multilabel = any(isinstance(record["pred"], list) for record in records)
    return Outcomes([], _answers(records, truths), _listed_in_top(records, truths), is_multilabel)


def _answers(records: list[Record], truths: list[LabelSet]) -> Array | None:
    answers: list[tuple[Any, bool]] = []
    for record, truth in zip(records, truths, strict=True):
        names = [name for name in map(class_name, listed(record["pred"])) if name]
        scores = list(map(_probability, listed(record.get("score"))))
        if names and len(names) != len(scores):
            return None
        answers += (
            (score, name in truth or any(is_below(true, name) for true in truth))
            for name, score in zip(names, scores, strict=False)
            if not any(is_below(name, true) for true in truth)
        )
    are_probabilities = all(score is not None for score, _ in answers)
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
