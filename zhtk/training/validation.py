"""Which rows a model is scored on: folds of all of them, a held-out share, or another file's."""

from dataclasses import dataclass, field

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError, plural
from zhtk.core.hashing import lengths_of
from zhtk.core.rows import taken
from zhtk.core.splits import folds, split
from zhtk.models.manifest import Scoring
from zhtk.runtime.notes import note
from zhtk.training.dataset import Dataset
from zhtk.training.plan import DEFAULT_HOLDOUT, Plan
from zhtk.training.repeats import is_repeated_often
from zhtk.training.trials import Split

MOST_ROWS_FOR_FOLDS = 5000  # beyond this, a tenth is enough to score on
_FOLDS, _FOLDS_OF_FEW = 5, 10  # on few rows, a model of four fifths is clearly worse than one of all
_FEW_CHARACTERS = 50_000
# Among so many rows, so small a share is not missed: the model that is scored is the one that is saved.
_PLENTY_OF_ROWS, _SMALL_SHARE, _ENOUGH_TO_SCORE = 100_000, 0.025, 20_000
_MOST_SCORES = 50_000_000  # held-out rows × classes


@dataclass
class Validation:
    scoring: Scoring
    splits: list[Split] = field(default_factory=list)
    is_missed: bool = True  # whether the held-out rows are enough to be worth a second fit


def validation_for(data: Dataset, plan: Plan) -> Validation:
    if data.is_extra.any():
        return _on_extra_rows(data, plan)
    if plan.holdout == 0:
        return Validation({"method": "none", "reason": "--holdout is 0"})
    is_labelled = data.classes >= 0
    may_score = is_labelled & ~_seen_by_teacher(data, plan, is_labelled)
    if not may_score.any():
        cause = "the teacher may have trained on every labelled row" if is_labelled.any() else "no row has a label"
        return _none(f"{cause}. Give other labelled rows with --valid")
    classes_of_texts = data.classes[is_labelled][np.unique(data.groups[is_labelled], return_index=True)[1]]
    if np.bincount(classes_of_texts).max() < 2 and not plan.teacher:
        return _none("no class has two different texts, one to learn from and one to try")
    is_plenty = plan.holdout is None and is_labelled.sum() >= _PLENTY_OF_ROWS and plan.new_classifier().is_refitted
    if plan.holdout is None and may_score.sum() <= MOST_ROWS_FOR_FOLDS and plan.new_classifier().is_refitted:
        splits = fold_splits(data, _FOLDS_OF_FEW if _is_little(data) else _FOLDS, plan.seed, may_score)
        return Validation({"method": "cross-validation", "folds": len(splits)}, splits)
    usual = min(_SMALL_SHARE, _ENOUGH_TO_SCORE / is_labelled.sum()) if is_plenty else DEFAULT_HOLDOUT
    share = plan.holdout or min(usual, _MOST_SCORES / len(data.labels) / is_labelled.sum())
    share = min(share * is_labelled.sum() / may_score.sum(), 1)
    at = np.flatnonzero(may_score)
    parts = split(data.classes[at], data.groups[at], [1 - share, share], plan.seed, _repeated(data, at))
    if not parts.any():
        return _none("there are too few different texts to hold any out")
    return Validation({"method": "holdout"}, [_scoring(data, at[parts == 1])], is_missed=not is_plenty)


def fold_splits(data: Dataset, count: int, seed: int, may_score: Array, keeps_repeats: bool = False) -> list[Split]:
    """There are fewer than `count` only if there are fewer different texts."""
    at = np.flatnonzero(may_score)
    at = at if keeps_repeats else at[~_repeated(data, at)]
    fold_of = folds(data.classes[at], data.groups[at], count, seed)
    return [_scoring(data, at[fold_of == fold]) for fold in np.unique(fold_of)]


def _is_little(data: Dataset) -> bool:
    return int(lengths_of(data.rows.texts).sum()) + 10 * len(data) <= _FEW_CHARACTERS


def _repeated(data: Dataset, at: Array) -> Array:
    return is_repeated_often(data.classes[at], data.groups[at], taken(data.originals, at))


def _scoring(data: Dataset, at: Array) -> Split:
    """Training leaves out by text, so that it gets no unlabelled copy of a scored row either."""
    is_scored = np.zeros(len(data), bool)
    is_scored[at] = True
    return Split(~np.isin(data.groups, data.groups[at]) & ~data.is_extra, is_scored)


def _none(reason: str) -> Validation:
    note(f"the model is not scored: {reason}")
    return Validation({"method": "none", "reason": reason})


def _on_extra_rows(data: Dataset, plan: Plan) -> Validation:
    is_seen = _seen_by_teacher(data, plan, data.is_extra)
    if (is_seen == data.is_extra).all():
        raise DataError("the teacher trained on every validation row, so they cannot score its student")
    if is_seen.any():
        note(f"left out {plural(int(is_seen.sum()), 'validation row')} that the teacher may have trained on")
    return Validation({"method": "file"}, [Split(~data.is_extra, data.is_extra & ~is_seen)])


def _seen_by_teacher(data: Dataset, plan: Plan, among: Array) -> Array:
    """A student would repeat what its teacher has learnt by heart."""
    is_seen = np.zeros(len(data), bool)
    if plan.teacher:
        seen, groups, own = plan.teacher.seen, data.groups[among], data.groups[data.classes >= 0]
        is_seen[among] = seen.suspects(groups) | np.isin(groups, own[seen.suspects(own)])
    return is_seen
