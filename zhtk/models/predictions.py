"""Writing probabilities into records, as `pred`, `score`, `top` and `reason`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.rows import Record, original_texts
from zhtk.io.records import set_aside
from zhtk.models.labelling import DECIMALS, Labelling

_FIELDS = ("pred", "score", "top", "reason")


def write_predictions(
    records: list[Record],
    probabilities: Array,
    known: Array,
    labels: list[Any],
    labelling: Labelling,
    top: int,
    threshold: float | None,
) -> None:
    set_aside(records, [name for name in _FIELDS if name != "top" or top or "pred" in records[0]])
    best = probabilities.max(axis=1).round(DECIMALS)
    chosen = _ranked(probabilities, labelling.choose(probabilities, threshold), labels)
    for record, (names, scores), highest in zip(records, chosen, best.tolist(), strict=True):
        record["pred"] = labelling.as_field(names)
        record["score"] = labelling.score_field(scores, highest)
    if top:
        is_top = np.zeros(probabilities.shape, bool)
        np.put_along_axis(is_top, np.argsort(-probabilities, axis=1, kind="stable")[:, :top], True, axis=1)
        for record, (names, scores) in zip(records, _ranked(probabilities, is_top, labels), strict=True):
            record["top"] = [{"label": name, "score": score} for name, score in zip(names, scores, strict=True)]
    for row in np.flatnonzero(~known | (best < (threshold or 0))).tolist():
        record = records[row]
        if known[row]:
            record["reason"] = f"the score is below the threshold of {threshold:g}"
        else:
            is_empty = not original_texts([record])[0].strip() and not record.get("tokens")
            record |= no_prediction("the text is empty" if is_empty else "the model knows nothing in the text", top)


def no_prediction(reason: str, top: int) -> Record:
    return {"pred": None, "score": None, **({"top": []} if top else {}), "reason": reason}


def _ranked(probabilities: Array, is_chosen: Array, labels: list[Any]) -> Iterator[tuple[list[Any], list[float]]]:
    """Each row's chosen labels, likeliest first, and their probabilities."""
    rows, classes = np.nonzero(is_chosen)
    order = np.lexsort((-probabilities[rows, classes], rows))
    names = list(map(labels.__getitem__, classes[order].tolist()))
    scores = probabilities[rows, classes][order].round(DECIMALS).tolist()
    for start, end in pairwise(offsets(is_chosen.sum(axis=1)).tolist()):
        yield names[start:end], scores[start:end]
