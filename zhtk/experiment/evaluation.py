"""Scoring predictions against labels, a batch at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError
from zhtk.experiment import routing
from zhtk.experiment.dataset import no_labelled_rows
from zhtk.io.batch import Batch
from zhtk.io.records import field_names
from zhtk.labels import label_key, label_keys, members
from zhtk.metrics import Pair, score
from zhtk.models.model import Model
from zhtk.rows import Record

_TOP = 3


@dataclass
class Tally:
    pairs: Counter[Pair] = field(default_factory=Counter)
    answers: list[Array | None] = field(default_factory=list)  # a score and whether it was right; None if unscored
    in_top: list[int | None] = field(default_factory=list)  # rows with their label among the best three
    is_multilabel: bool = False
    unlabelled: int = 0
    overlap: int = 0
    fields: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.pairs.update(other.pairs)
        self.answers += other.answers
        self.in_top += other.in_top
        self.is_multilabel |= other.is_multilabel
        self.unlabelled += other.unlabelled
        self.overlap += other.overlap
        self.fields = self.fields or other.fields

    def count(self, records: list[Record], keys: list[str], in_top: int | None) -> list[Pair]:
        """Take in the records' `pred` and `score`, given their true classes."""
        pairs = list(zip(keys, label_keys([record["pred"] for record in records]), strict=True))
        self.pairs.update(pairs)
        self.is_multilabel |= any(isinstance(record["pred"], list) for record in records)
        self.answers.append(_answers(records, pairs))
        self.in_top.append(in_top)
        return pairs

    def report(self, model: Model | None, precision: float | None = None) -> dict[str, Any]:
        if not self.pairs:
            raise no_labelled_rows(self.unlabelled, self.fields)
        report: dict[str, Any] = score(self.pairs) | {"unlabelled": self.unlabelled}
        report |= self._routing(report, precision)
        if model:
            known = model.class_names
            report["unseen_labels"] = sorted(report["classes"].keys() - set(known))
            report["absent_classes"] = [name for name in known if name not in report["classes"]]
            report["train_overlap"] = self.overlap
        return report

    def _routing(self, report: dict[str, Any], precision: float | None) -> dict[str, Any]:
        found: dict[str, Any] = {"multilabel": True} if self.is_multilabel else {}
        if None not in self.in_top and not self.is_multilabel:
            found["top3_accuracy"] = sum(filter(None, self.in_top)) / report["rows"]
        scored = [part for part in self.answers if part is not None]
        if len(scored) < len(self.answers):
            if precision is not None:
                raise DataError("--precision needs each prediction's probability in 'score', as zhtk predict writes it")
            return found
        scores, is_right = np.concatenate(scored).T
        if self.is_multilabel:  # below a half, only each row's best class is there to see
            scores, is_right = scores[scores >= 0.5], is_right[scores >= 0.5]
        if len(scores):
            found["calibration_error"] = routing.calibration_error(scores, is_right)
        if not self.is_multilabel:
            found["coverage"] = routing.coverage(scores, is_right, report["rows"])
        if precision is not None:
            labels = sum(one["support"] for one in report["classes"].values())
            found["at_precision"] = routing.threshold_for(precision, scores, is_right, labels)
        return found


def _answers(records: list[Record], pairs: list[Pair]) -> Array | None:
    answers: list[tuple[Any, bool]] = []
    for record, (true, guess) in zip(records, pairs, strict=True):
        labels, scores = record["pred"], record.get("score")
        if isinstance(labels, list) and isinstance(scores, list) and len(labels) == len(scores):
            answers += zip(scores, (label_key(label) in members(true) for label in labels), strict=True)
        elif guess is not None:
            answers.append((scores, true == guess))
    are_chances = all(type(score) in (int, float) and 0 <= score <= 1 for score, _ in answers)
    return np.array(answers, np.float64).reshape(-1, 2) if are_chances else None


def count_in_top(model: Model, probabilities: Array, known: Array, keys: list[str]) -> int:
    number = {name: at for at, name in enumerate(model.class_names)}
    true = np.array([number.get(key, -1) for key in keys])
    own = probabilities[np.arange(len(true)), true][:, None]
    # Ties go to the earlier class, as they do in `top`.
    is_ahead = (probabilities > own) | ((probabilities == own) & (np.arange(len(number)) < true[:, None]))
    return int((known & (true >= 0) & (is_ahead.sum(axis=1) < _TOP)).sum())


def _listed_in_top(records: list[Record], keys: list[str]) -> int | None:
    """From the `top` that predict wrote, if it is long enough."""
    tops: list[Any] = [record.get("top") for record in records]
    if not all(isinstance(top, list) and (len(top) >= _TOP or not top) for top in tops):
        return None
    likeliest = ([label_key(one.get("label")) for one in top[:_TOP] if isinstance(one, dict)] for top in tops)
    return sum(map(list.__contains__, likeliest, keys))


def tally(batch: Batch, model: Model | None) -> Tally:
    """Count a batch's right and wrong rows, and leave only the wrong ones in it."""
    found = Tally(fields=field_names(batch.records[:1]))
    all_keys = label_keys([record.get("label") for record in batch.records])
    found.unlabelled = all_keys.count(None)
    batch.keep([position for position, key in enumerate(all_keys) if key is not None])
    records, keys = batch.records, list(filter(None, all_keys))
    if not records:
        return found
    if model:
        probabilities, known = model.probabilities(records)
        model.answer(records, probabilities, known)
        found.overlap = int(model.has_seen(records).sum())
    for position, record in enumerate(records):
        if "pred" not in record:
            raise DataError(f"{batch.where(position)}: no 'pred' to score. Give a model with -m, or run predict first")
    in_top = count_in_top(model, probabilities, known, keys) if model else _listed_in_top(records, keys)
    pairs = found.count(records, keys, in_top)
    batch.keep([position for position, (true, guess) in enumerate(pairs) if true != guess])
    return found
