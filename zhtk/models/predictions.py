"""Writing probabilities into records, as `pred`, `score`, `top` and `reason`."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.hierarchy import cut_to, depth
from zhtk.core.rows import Record, original_texts
from zhtk.core.scores import DECIMALS
from zhtk.io.batch import LABEL_BEFORE_FIELD
from zhtk.io.garbled import garbled_positions
from zhtk.io.records import set_aside
from zhtk.models.labelling import Labelling
from zhtk.models.off_topic.detector import UNFAMILIAR

# What `predict --top` and `explain` add to an answer. In a table, `top` is spread out as top1, top1_score and so on.
_ANSWER_DETAILS = re.compile(r"top|top\d+(_score)?|explanation")
UNLIKE = "the text is unlike the training rows"
_GARBLED = (
    "the text's characters were lost in a change of encoding, and question marks or the like took their place. "
    "Give the text as UTF-8"
)


class Answers(NamedTuple):
    """What a model makes of some rows."""

    probabilities: Array  # rows × classes, if each row is of some class
    known: Array  # whether the model knows anything in the row
    ceilings: Array  # on each row's score, for the chance that it is of none

    @property
    def scores(self) -> Array:
        """The probabilities, scaled down where the highest is above the ceiling."""
        best = np.maximum(self.probabilities.max(axis=1), 1e-30)
        return np.asarray(self.probabilities * np.minimum(self.ceilings / best, 1)[:, None])

    def take(self, rows: Sequence[int] | slice) -> "Answers":
        return Answers(*(part[rows] for part in self))


def write_predictions(
    records: list[Record], answers: Answers, labels: list[Any], labelling: Labelling, top: int, threshold: float | None
) -> None:
    _set_aside_earlier_answer(records, top)
    scores, known = answers.scores, answers.known
    best = scores.max(axis=1).round(DECIMALS)
    if labelling.is_exclusive:  # nearly always, and several times quicker without lists
        classes = np.where(best < (threshold or 0), len(labels), scores.argmax(axis=1)).tolist()
        for record, name, score in zip(records, map([*labels, None].__getitem__, classes), best.tolist(), strict=True):
            record["pred"], record["score"] = name, score
    else:
        is_chosen = labelling.choose(answers.probabilities if threshold is None else scores, threshold)
        for record, (names, own) in zip(records, _ranked(scores, is_chosen, labels), strict=True):
            record["pred"], record["score"] = names, own
    if top:
        for record, entries in zip(records, likeliest(scores, labels, top), strict=True):
            record["top"] = entries
    is_unfamiliar, is_unsure = answers.ceilings <= UNFAMILIAR, best < (threshold or 0)
    for row in np.flatnonzero(~known | is_unfamiliar | is_unsure).tolist():
        record = records[row]
        if known[row]:
            is_held_down = is_unfamiliar[row] or answers.probabilities[row].max().round(DECIMALS) >= (threshold or 0)
            record["reason"] = UNLIKE if is_held_down else f"the score is below the threshold of {threshold:g}"
        else:
            is_empty = not original_texts([record])[0].strip() and not record.get("tokens")
            record |= no_prediction("the text is empty" if is_empty else "the model knows nothing in the text", top)
    if threshold and labelling.is_exclusive:
        _back_off(records, answers, np.flatnonzero(known & is_unsure), list(map(str, labels)), threshold)


def _set_aside_earlier_answer(records: list[Record], top: int) -> None:
    """Rename the fields that an answer needs, and all that is left of an earlier answer."""
    present = set().union(*records)
    names = ["pred", "score", "reason"]
    if top:
        names.append("top")
    if present & {"pred", "top1_score", LABEL_BEFORE_FIELD}:  # the last marks audit's rows, which list classes too
        names += sorted(filter(_ANSWER_DETAILS.fullmatch, present.difference(names)))
    set_aside(records, names)


def _back_off(records: list[Record], answers: Answers, unsure: Array, paths: list[str], threshold: float) -> None:
    """Answer each unsure row with the deepest branch that is sure enough, if there is one."""
    is_waiting = np.ones(len(unsure), bool)
    for level, names, scores in likeliest_branches(answers, unsure, paths):
        is_sure = is_waiting & (scores >= threshold)
        reason = f"only level {level} reaches the threshold of {threshold:g}"
        for row, name, score in zip(*(part[is_sure].tolist() for part in (unsure, names, scores)), strict=True):
            records[row] |= {"pred": name, "score": score, "reason": reason}
        is_waiting &= ~is_sure


def likeliest_branches(answers: Answers, rows: Array, paths: list[str]) -> Iterator[tuple[int, Array, Array]]:
    """Yield each upper level, deepest first, with the likeliest branch of each of these rows and its score.

    A branch has the probability of all the classes below it together.
    """
    for level in range(max(map(depth, paths)) - 1, 0, -1):
        branches, branch_of = np.unique([cut_to(path, level) for path in paths], return_inverse=True)
        sums = np.zeros((len(branches), len(rows)))
        np.add.at(sums, branch_of, answers.probabilities[rows].T)
        scores = np.minimum(sums.max(axis=0), answers.ceilings[rows]).round(DECIMALS)
        yield level, branches[sums.argmax(axis=0)], scores


def likeliest(probabilities: Array, labels: list[Any], count: int) -> list[list[Record]]:
    classes = np.argsort(-probabilities, axis=1, kind="stable")[:, :count]
    scores = np.take_along_axis(probabilities, classes, axis=1).astype(np.float64).round(DECIMALS)
    rows = zip(classes.tolist(), scores.tolist(), strict=True)
    return [[{"label": labels[at], "score": score} for at, score in zip(*row, strict=True)] for row in rows]


def withdraw_garbled(records: list[Record], top: int) -> None:
    """Take back the prediction for each text that lost its Chinese, as it rests on the few letters that are left."""
    for position in garbled_positions(original_texts(records)):
        records[position] |= no_prediction(_GARBLED, top)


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
