"""Writing probabilities into records, as `pred`, `score`, `top` and `reason`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hierarchy import cut_to, depth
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
        for record, entries in zip(records, likeliest(probabilities, labels, top), strict=True):
            record["top"] = entries
    for row in np.flatnonzero(~known | (best < (threshold or 0))).tolist():
        record = records[row]
        if known[row]:
            record["reason"] = f"the score is below the threshold of {threshold:g}"
        else:
            is_empty = not original_texts([record])[0].strip() and not record.get("tokens")
            record |= no_prediction("the text is empty" if is_empty else "the model knows nothing in the text", top)
    if threshold and labelling.is_exclusive:
        _back_off(records, probabilities, np.flatnonzero(known & (best < threshold)), list(map(str, labels)), threshold)


def _back_off(records: list[Record], probabilities: Array, unsure: Array, paths: list[str], threshold: float) -> None:
    """To the deepest level at which a branch, with all the classes below it, is sure enough."""
    for level in range(max(map(depth, paths)) - 1, 0, -1):
        branches, branch_of = np.unique([cut_to(path, level) for path in paths], return_inverse=True)
        sums = np.zeros((len(branches), len(unsure)))
        np.add.at(sums, branch_of, probabilities[unsure].T)
        scores, names = sums.max(axis=0).round(DECIMALS), branches[sums.argmax(axis=0)]
        is_sure = scores >= threshold
        for row, name, score in zip(*(part[is_sure].tolist() for part in (unsure, names, scores)), strict=True):
            reason = f"only level {level} reaches the threshold of {threshold:g}"
            records[row] |= {"pred": name, "score": score, "reason": reason}
        unsure = unsure[~is_sure]


def likeliest(probabilities: Array, labels: list[Any], count: int) -> list[list[Record]]:
    classes = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
    scores = np.take_along_axis(probabilities, classes, axis=1).astype(np.float64).round(DECIMALS)
    rows = zip(classes.tolist(), scores.tolist(), strict=True)
    return [[{"label": labels[at], "score": score} for at, score in zip(*row, strict=True)] for row in rows]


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
