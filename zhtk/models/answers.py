"""Writing probabilities into records, as `pred`, `score`, `top` and `reason`."""

from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.io.records import set_aside
from zhtk.models.calibration import likely_labels
from zhtk.rows import Record, original_texts

_FIELDS = ("pred", "score", "top", "reason")
DECIMALS = 6


def write_answers(
    records: list[Record],
    probabilities: Array,
    known: Array,
    labels: list[Any],
    is_multilabel: bool,
    top: int,
    threshold: float | None,
) -> None:
    set_aside(records, [name for name in _FIELDS if name != "top" or top or "pred" in records[0]])
    best = probabilities.max(axis=1).round(DECIMALS)
    if is_multilabel:
        is_chosen = likely_labels(probabilities) if threshold is None else probabilities.round(DECIMALS) >= threshold
        for record, ranked in zip(records, _ranked(probabilities, is_chosen.sum(axis=1)), strict=True):
            record["pred"] = [labels[at] for at, _ in ranked]
            record["score"] = [score for _, score in ranked]
    else:
        for record, at, score in zip(records, probabilities.argmax(axis=1).tolist(), best.tolist(), strict=True):
            record["pred"] = labels[at]
            record["score"] = score
    if top:
        for record, ranked in zip(records, _ranked(probabilities, np.full(len(records), top)), strict=True):
            record["top"] = [{"label": labels[at], "score": score} for at, score in ranked]
    for row in np.flatnonzero(~known | (best < (threshold or 0))).tolist():
        record = records[row]
        if known[row]:
            record["pred"] = [] if is_multilabel else None
            record["reason"] = f"the score is below the threshold of {threshold:g}"
        else:
            record["pred"] = record["score"] = None
            if top:
                record["top"] = []
            is_empty = not original_texts([record])[0].strip() and not record.get("tokens")
            record["reason"] = "the text is empty" if is_empty else "the model knows nothing in the text"


def _ranked(probabilities: Array, counts: Array) -> list[list[tuple[int, float]]]:
    """So many of each row's likeliest classes, with their probabilities."""
    order = np.argsort(-probabilities, axis=1, kind="stable")[:, : counts.max()]
    scores = np.take_along_axis(probabilities, order, axis=1).round(DECIMALS)
    rows = zip(order.tolist(), scores.tolist(), counts.tolist(), strict=True)
    return [list(zip(ats[:count], chances[:count], strict=True)) for ats, chances, count in rows]
