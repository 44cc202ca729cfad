"""Scoring predictions against labels, a batch at a time."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from zhtk.errors import DataError
from zhtk.experiment.dataset import no_labelled_rows
from zhtk.io.batch import Batch
from zhtk.io.records import field_names
from zhtk.labels import label_keys
from zhtk.metrics import Pair, score
from zhtk.models.model import Model


@dataclass
class Tally:
    pairs: Counter[Pair] = field(default_factory=Counter)
    unlabelled: int = 0
    overlap: int = 0
    fields: list[str] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.pairs.update(other.pairs)
        self.unlabelled += other.unlabelled
        self.overlap += other.overlap
        self.fields = self.fields or other.fields

    def report(self, model: Model | None) -> dict[str, Any]:
        if not self.pairs:
            raise no_labelled_rows(self.unlabelled, self.fields)
        report: dict[str, Any] = score(self.pairs) | {"unlabelled": self.unlabelled}
        if model:
            known = model.class_names
            report["unseen_labels"] = sorted(report["classes"].keys() - set(known))
            report["absent_classes"] = [name for name in known if name not in report["classes"]]
            report["train_overlap"] = self.overlap
        return report


def tally(batch: Batch, model: Model | None) -> Tally:
    """Count a batch's right and wrong rows, and leave only the wrong ones in it."""
    found = Tally(fields=field_names(batch.records[:1]))
    keys = label_keys([record.get("label") for record in batch.records])
    found.unlabelled = keys.count(None)
    batch.keep([position for position, key in enumerate(keys) if key is not None])
    if model and batch.records:
        model.annotate(batch.records)
        found.overlap = int(model.has_seen(batch.records).sum())
    for position, record in enumerate(batch.records):
        if "pred" not in record:
            raise DataError(f"{batch.where(position)}: no 'pred' to score. Give a model with -m, or run predict first")
    guesses = label_keys([record["pred"] for record in batch.records])
    pairs = list(zip(filter(None, keys), guesses, strict=True))
    found.pairs.update(pairs)
    batch.keep([position for position, (true, guess) in enumerate(pairs) if true != guess])
    return found
