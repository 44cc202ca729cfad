"""The outcomes of a batch of labelled records: by a model, or by the predictions that they hold."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.hashing import fingerprints
from zhtk.core.hierarchy import is_below
from zhtk.core.labels import LabelSet, class_name, folded, label_set, label_sets, listed
from zhtk.core.rows import Record, identifying_texts, original_texts
from zhtk.core.scores import Report
from zhtk.evaluation.metrics import Pair
from zhtk.evaluation.outcomes import TOP, Candidates, Evaluation, Outcomes, check_candidates
from zhtk.evaluation.thresholds import NO_FLOOR
from zhtk.io.batch import Batch
from zhtk.io.records import no_labelled_rows
from zhtk.models.model import Model
from zhtk.models.seen import Overlap
from zhtk.text.spellings import one_spelling
from zhtk.training.model_outcomes import outcomes_of

OFF_TOPIC = "(off-topic)"
_EXAMPLES = 3  # of each confusion


class Judge(NamedTuple):
    """Who answers, and what counts as right."""

    model: Model | None
    threshold: float | None = None
    off_topic: str | None = None  # the class whose rows should be rejected


class Judged(NamedTuple):
    batch: Batch  # the labelled rows. The wrong ones have their predictions
    outcomes: Outcomes | None = None  # of those that are not off-topic
    off_topic_outcomes: Outcomes | None = None
    pairs: Sequence[Pair] = ()  # for each labelled row
    fingerprints: Array = np.zeros(0, np.uint64)  # of each one's original text, if there is a model
    after_steps: Array = np.zeros(0, np.uint64)  # its fingerprint after the model's steps
    unlabelled: int = 0
    first: Sequence[Record] = ()  # the first row, to show if none has a label

    @property
    def is_right(self) -> list[bool]:
        return [agree(*pair) for pair in self.pairs]

    @property
    def wrong(self) -> Batch:
        return self.batch.only([at for at, is_right in enumerate(self.is_right) if not is_right])


class Totals:
    """The sum of all the batches that have been judged."""

    def __init__(self, judge: Judge) -> None:
        self.judge = judge
        self.evaluation = Evaluation(threshold=judge.threshold, off_topic=judge.off_topic)
        self._class_names = judge.model.class_names if judge.model else None
        self._parts: list[Judged] = []  # without their rows
        self._examples: dict[Pair, list[str]] = {}

    def add(self, judged: Judged) -> None:
        if judged.outcomes:
            self.evaluation.add(judged.outcomes)
        if judged.off_topic_outcomes:
            self.evaluation.add_off_topic(judged.off_topic_outcomes)
        for pair, text in zip(judged.pairs, original_texts(judged.batch.records), strict=False):
            if not agree(*pair):
                texts = self._examples.setdefault(pair, [])
                if len(texts) < _EXAMPLES and text not in texts:
                    texts.append(text)
        self._parts.append(
            judged._replace(batch=judged.batch.only([]), outcomes=None, off_topic_outcomes=None, pairs=())
        )

    def report(self, precision: float | None) -> Report:
        model, _, off_topic = self.judge
        unlabelled = sum(part.unlabelled for part in self._parts)
        if self.evaluation.off_topic_pairs and not self.evaluation.pairs:
            raise DataError("every labelled row is off-topic. Give some rows of the model's classes too")
        if not self.evaluation.pairs:
            raise no_labelled_rows(unlabelled, [row for part in self._parts for row in part.first][:1])
        if off_topic and not self.evaluation.off_topic_pairs:
            raise DataError(f"--off-topic '{off_topic}' is neither a file with rows nor the label of any row")
        report = self.evaluation.report(self._class_names, precision)
        report["unlabelled"] = unlabelled
        if model:
            overlap = self.overlap()
            report["train_overlap"] = overlap.rows
            if overlap.is_estimate:
                report["train_overlap_is_estimate"] = True
            report["trained_on"] = {"rows": model.training["rows"], "classes": len(model.labels)}
        return report

    def overlap(self) -> Overlap:
        """Return which of the labelled rows the model was trained on."""
        assert self.judge.model
        originals = np.concatenate([part.fingerprints for part in self._parts])
        return self.judge.model.seen.overlap(originals, np.concatenate([part.after_steps for part in self._parts]))

    def as_scored(self) -> dict[Pair, Pair]:
        """Return each pair that counts in the report's main scores, in the form that it has there."""
        return self.evaluation.as_scored(self._class_names)

    def examples(self) -> dict[Pair, list[str]]:
        """Return a few texts for each of the report's confusions, if the batches came with their rows."""
        found: dict[Pair, list[str]] = {}
        for pair, scored in self.as_scored().items():
            found[scored] = [*found.get(scored, []), *self._examples.get(pair, [])][:_EXAMPLES]
        return found


def judged_by(judge: Judge, batch: Batch) -> Judged:
    """Return how the model's predictions for a batch turned out or, without a model, those that the rows hold."""
    model, threshold, off_topic = judge
    sets = label_sets([record.get("label") for record in batch.records])
    labelled = batch.only([position for position, labels in enumerate(sets) if labels is not None])
    truths = [labels for labels in sets if labels is not None]
    if not truths:
        return Judged(labelled, unlabelled=len(sets), first=batch.records[:1])
    is_stray = np.array([_is_only(off_topic, truth) for truth in truths])
    ordinary, strays = np.flatnonzero(~is_stray).tolist(), np.flatnonzero(is_stray).tolist()
    records, judged = labelled.records, Judged(labelled, unlabelled=sets.count(None))
    if model:
        records = list(map(dict, records))
        prepared = model.prepare(records)
        judged = judged._replace(
            batch=replace(labelled, records=records),
            fingerprints=fingerprints(identifying_texts(records)),
            after_steps=model.fingerprints_after_steps(records, prepared),
        )
        answers, known_names = model.answers(prepared), model.class_names
        model.write_predictions(records, answers, threshold=threshold)
        guesses = label_sets([record["pred"] for record in records])
    else:
        guesses = _as_written(labelled, threshold, needs_scores=threshold is not None or bool(off_topic))
        known_names = sorted({name for record in records for name in label_set(record["pred"]) or ()})
    truths = [labels or () for labels in one_spelling(truths, known_names)]
    for row in strays:
        truths[row] = (str(off_topic),)
        if not guesses[row] or _is_only(off_topic, guesses[row]):
            guesses[row] = truths[row]
    pairs = list(zip(truths, guesses, strict=True))

    def outcomes_for(rows: list[int]) -> Outcomes | None:
        if not rows:
            return None
        own = [truths[row] for row in rows]
        if model:
            found = outcomes_of(answers.take(rows), own, known_names, model.labelling, off_topic)
        else:
            found = _as_predicted([records[row] for row in rows], own, off_topic)
        return replace(found, pairs=[pairs[row] for row in rows])

    return judged._replace(outcomes=outcomes_for(ordinary), off_topic_outcomes=outcomes_for(strays), pairs=pairs)


def _is_only(name: str | None, labels: LabelSet | None) -> bool:
    """Return whether the labels are this one class, in any spelling."""
    return bool(name and labels and set(map(folded, labels)) == {folded(name)})


def _as_written(batch: Batch, threshold: float | None, needs_scores: bool) -> list[LabelSet | None]:
    """Return the predictions that the rows hold, less those below the threshold."""
    guesses = []
    for position, record in enumerate(batch.records):
        if "pred" not in record:
            raise DataError(f"{batch.where(position)}: no 'pred' to score. Give a model with -m, or run predict first")
        pred = record["pred"]
        scored = _scored_labels(record) if needs_scores else []
        if scored is None:
            raise DataError(f"{batch.where(position)}: a threshold needs the probability of 'pred' in 'score'")
        if threshold and scored:
            kept = [name for name, score in scored if score >= threshold]
            pred = kept if kept or isinstance(pred, list) else None
        guesses.append(label_set(pred))
    return guesses


def _scored_labels(record: Record) -> list[tuple[str, float]] | None:
    """Return a row's predicted labels with their scores, best first, or None if a label has no probability."""
    names = [name for name in map(class_name, listed(record["pred"])) if name]
    if not names:
        return []
    scores = [score for score in map(_probability, listed(record.get("score"))) if score is not None]
    if len(names) != len(scores):
        return None
    return sorted(zip(names, scores, strict=True), key=lambda entry: -entry[1])


def _probability(score: Any) -> float | None:
    """A table holds it as text."""
    with suppress(TypeError, ValueError):
        if not isinstance(score, bool) and 0 <= float(score) <= 1:
            return float(score)
    return None


def agree(true: LabelSet, guess: LabelSet | None) -> bool:
    """As far down as the row is labelled."""
    return true == guess or (guess is not None and len(true) == len(guess) == 1 and is_below(guess[0], true[0]))


def _as_predicted(records: list[Record], truths: list[LabelSet], off_topic: str | None) -> Outcomes:
    """Return how the predictions that the rows hold turned out, without their pairs."""
    candidates = _written_candidates(records)
    answers, calibration = check_candidates(candidates, truths, off_topic) if candidates else (None, None)
    is_multilabel = any(isinstance(record["pred"], list) for record in records)
    return Outcomes([], answers, calibration, _listed_in_top(records, truths), is_multilabel)


def _written_candidates(records: list[Record]) -> Candidates | None:
    """Return the labels that the rows hold as predictions, or None if any has no probability."""
    rows, names, scores = [], [], []
    for row, record in enumerate(records):
        scored = _scored_labels(record)
        if scored is None:
            return None
        for name, score in scored:
            rows.append(row)
            names.append(name)
            scores.append(score)
    return Candidates(np.array(rows, np.int64), names, np.array(scores, np.float64), np.full(len(rows), NO_FLOOR))


def _listed_in_top(records: list[Record], truths: list[LabelSet]) -> list[bool] | None:
    """Return whether each row's label is in the `top` that predict wrote, or None if that is too short."""
    tops: list[Any] = [record.get("top") for record in records]
    if not all(isinstance(top, list) and (len(top) >= TOP or not top) for top in tops):
        return None
    likeliest = ([class_name(one.get("label")) for one in top[:TOP] if isinstance(one, dict)] for top in tops)
    return [
        len(truth) == 1 and folded(truth[0]) in map(folded, filter(None, names))
        for truth, names in zip(truths, likeliest, strict=True)
    ]
