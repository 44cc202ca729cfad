"""Searching for better settings and steps within a time, with Optuna.

The rows that the result is scored on are set aside first, and the search never sees them. Its best trial is then tried
again against the defaults, on new folds, since the best of many is always partly lucky.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError, ZhtkError, plural
from zhtk.core.f1 import macro_f1_of_sets
from zhtk.core.options import Option
from zhtk.core.rows import Rows
from zhtk.core.splits import folds
from zhtk.evaluation.significance import Difference, ScoredRows, difference_of_means
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.availability import is_at_hand
from zhtk.models.base import Examples
from zhtk.models.calibration import Calibration
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.notes import listening, note, progress, watching
from zhtk.steps.recipe import Recipe
from zhtk.training.dataset import Dataset
from zhtk.training.plan import DEFAULT_HOLDOUT, Plan
from zhtk.training.summary import Tuning
from zhtk.training.trials import Learner, Split, scored_rows
from zhtk.training.validation import MOST_ROWS_FOR_FOLDS, Validation, validation_for

_AUTO_KINDS = (DEFAULT_KIND, "wordvec", "semantic", "fasttext", "svm", "lr", "nb")
_OPTIONAL_STEPS = ("seg", "stop", "desym", "nonum")
_SET_ASIDE = 0.2  # of few rows, where a tenth would be too few to score on
_FOLDS = 5
_FEW_ROWS = 2000
_WANTED_TRIALS = 30  # the search takes a sample of the rows if it would otherwise make fewer
_LEVEL = 0.02  # stricter than usual, as the second test has the rows that chose the trial
_LEAST_GAIN = 0.002


class _Choice(NamedTuple):
    kind: str
    steps: str | None  # None for those that the plan has
    settings: tuple[tuple[str, Any], ...] = ()


@dataclass
class _Bench:
    """Scores choices on some of the rows."""

    plan: Plan
    data: Dataset
    prepared: dict[str | None, tuple[Recipe, Examples]] = field(default_factory=dict)

    def plan_for(self, choice: _Choice) -> Plan:
        steps = self.plan.steps if choice.steps is None else Recipe(choice.steps)
        return replace(
            self.plan, kind=choice.kind, steps=steps, settings={**dict(choice.settings), **self.plan.settings}
        )

    def splits(self, rows: Array, seed: int) -> list[Split]:
        """All five folds of few rows, and fewer of many."""
        data, found = self.data, []
        fold_of = folds(data.classes[rows], data.groups[rows], _FOLDS, seed)
        count = _FOLDS if len(rows) <= MOST_ROWS_FOR_FOLDS else max(round(_FOLDS * MOST_ROWS_FOR_FOLDS / len(rows)), 1)
        for fold in np.unique(fold_of)[: count if self.plan.new_classifier().is_refitted else 1]:
            train, scored = np.zeros((2, len(data)), bool)
            train[rows[fold_of != fold]], scored[rows[fold_of == fold]] = True, True
            found.append(Split(train, scored))
        return found

    def predictions(self, choice: _Choice, splits: Sequence[Split]) -> Array:
        """A class for each scored row or, with several labels a row, a flag for each class."""
        plan = self.plan_for(choice)
        with listening(lambda _: None), watching(None):
            key = choice.steps if choice.steps is not None or plan.steps else choice.kind
            if key not in self.prepared:
                prepared = plan.prepare(self.data)
                self.prepared[key] = prepared.learning_steps, prepared.examples
            values, known = Learner(plan.new_classifier, *self.prepared[key]).out_of_fold(splits)
        labelling = self.data.labelling
        if labelling.is_exclusive:
            return np.asarray(np.where(known, values.argmax(axis=1), values.shape[1]))
        return np.asarray(labelling.choose(labelling.probabilities(values, Calibration())) & known[:, None])

    def score(self, predictions: Array, splits: Sequence[Split]) -> float:
        if predictions.ndim == 2:
            return macro_f1_of_sets(self._truth(splits), predictions)
        return self._scored(splits).macro_f1(predictions[None])

    def compare(self, ours: Array, theirs: Array, splits: Sequence[Split]) -> Difference:
        if ours.ndim == 1:
            return self._scored(splits).compare(ours[None], theirs[None])
        right = [(side == self._truth(splits)).all(axis=1) * 1.0 for side in (ours, theirs)]
        found = difference_of_means(right[0] - right[1], self.data.groups[scored_rows(splits)])
        return found._replace(delta=min(found.delta, self.score(ours, splits) - self.score(theirs, splits)))

    def _truth(self, splits: Sequence[Split]) -> Array:
        assert self.data.soft_labels
        return np.asarray(self.data.soft_labels.take_rows(scored_rows(splits)).dense(0, len(self.data.labels)) > 0)

    def _scored(self, splits: Sequence[Split]) -> ScoredRows:
        at, fold_of = scored_rows(splits), np.repeat(range(len(splits)), [split.scored.sum() for split in splits])
        return ScoredRows(self.data.classes[at], self.data.groups[at], fold_of, len(self.data.labels))


def tune(plan: Plan, data: Dataset, seconds: float, chooses_kind: bool) -> tuple[Plan, Validation, Tuning]:
    """Return the plan to train, the rows that were set aside to score it on, and a summary of the search."""
    started = time.perf_counter()
    if not data.is_extra.any() and plan.holdout is None:
        is_few = (data.classes >= 0).sum() <= MOST_ROWS_FOR_FOLDS and plan.new_classifier().is_refitted
        plan = replace(plan, holdout=_SET_ASIDE if is_few else DEFAULT_HOLDOUT)
    data = _with_duplicates_grouped(plan, data)
    validation = validation_for(data, plan)
    aside = validation.splits
    rows = np.flatnonzero((data.classes >= 0) & (aside[0].train if aside else ~data.is_extra))
    if len(np.unique(data.groups[rows])) < 2 * _FOLDS:
        raise DataError("there are too few labelled rows to tune on")
    bench, default = _Bench(plan, data), _Choice(plan.kind, None)
    final_splits = bench.splits(rows, plan.seed + 1)
    progress("trying the defaults")
    bench.predictions(default, bench.splits(_sample(rows, data, 50 * _FOLDS), plan.seed)[:1])  # loads and compiles
    before = time.perf_counter()
    usual = bench.predictions(default, final_splits)
    cost = time.perf_counter() - before
    left = started + seconds - time.perf_counter()
    sample = _sample(rows, data, max(_FEW_ROWS, int(len(rows) * min(left / cost / _WANTED_TRIALS, 1) ** 1.5)))
    kinds = _kinds_at_hand(bench, rows, seconds) if chooses_kind else [plan.kind]
    search = _Search(bench, bench.splits(sample, plan.seed), kinds, started + seconds, len(rows) / len(sample))
    best = search.run(default) if left > 3 * cost else default
    found = bench.compare(bench.predictions(best, final_splits), usual, final_splits) if best != default else None
    is_kept = found is not None and found.p < _LEVEL and found.delta >= _LEAST_GAIN
    _say(found, is_kept, search.trials)
    spent = round(time.perf_counter() - started, 1)
    gain, p = (found.delta, found.p) if found else (None, None)
    tuning = Tuning(trials=search.trials, seconds=spent, kept=is_kept, gain=gain, p=p, command="")
    return bench.plan_for(best) if is_kept else plan, validation, tuning


def _with_duplicates_grouped(plan: Plan, data: Dataset) -> Dataset:
    """Group the rows that the plan's steps make identical, or that the steps which the search may add do."""
    with listening(lambda _: None):
        prepared = plan.prepare(data)
    if plan.steps is not None or data.pending.steps or data.rows.vectors:
        return prepared.data
    rows = Rows(prepared.examples.rows.texts, prepared.examples.rows.tokens)
    optional = Recipe(" | ".join(name for name in _OPTIONAL_STEPS if name != "seg" or rows.tokens is None))
    return prepared.data.group_duplicates(optional.apply(rows), Recipe())


def _say(found: Difference | None, is_kept: bool, trials: int) -> None:
    if not trials:
        note("that time is too short to try anything but the defaults")
    elif found is None:
        note(f"none of {plural(trials, 'trial')} beat the defaults")
    else:
        verdict = "so it is kept" if is_kept else "which may be noise, so the defaults stay"
        gain = f"{100 * found.delta:+.2f} points (p = {found.p:.3f})"
        note(f"on new folds, the best of {plural(trials, 'trial')} gains {gain}, {verdict}")


def _sample(rows: Array, data: Dataset, count: int) -> Array:
    """By fingerprint, so that duplicates stay together."""
    return np.sort(rows[np.argsort(data.groups[rows], kind="stable")[:count]])


def _kinds_at_hand(bench: _Bench, rows: Array, seconds: float) -> list[str]:
    data, found = bench.data, []
    examples = data.examples(data.rows, 0, bench.plan.device).where(np.isin(np.arange(len(data)), rows))
    for name in filter(is_at_hand, _AUTO_KINDS):
        kind = kind_class(name)(name, {})
        can_learn = kind.learns_soft_labels or data.labelling.is_exclusive
        if can_learn and kind.encoding_seconds(examples) + 2 * _FOLDS * kind.rough_seconds(examples) < seconds / 2:
            found.append(name)
    return found


@dataclass
class _Search:
    bench: _Bench
    splits: list[Split]
    kinds: list[str]
    deadline: float
    final_cost: float  # of the second test, in trials
    trials: int = 0

    def run(self, default: _Choice) -> _Choice:
        """Each kind's defaults first, and then the search within the best kind."""
        optuna = import_extra("optuna", "tune")
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._scores: dict[_Choice, float] = {}
        self._seconds: dict[str, float] = {}
        for kind in self.kinds:
            if self._has_time(default.kind):
                self._try(default._replace(kind=kind))
        kind = max(self._scores, key=self._scores.__getitem__, default=default).kind
        study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=self.bench.plan.seed))
        repeats = 0
        while self._has_time(kind) and repeats < _WANTED_TRIALS:
            trial = study.ask()
            choice = _Choice(kind, self._suggest_steps(trial, kind), self._suggest_settings(trial, kind))
            repeats = repeats + 1 if choice in self._scores else 0
            study.tell(trial, self._try(choice))
        return max(self._scores, key=self._scores.__getitem__, default=default)

    def _has_time(self, kind: str) -> bool:
        return time.perf_counter() + self._seconds.get(kind, 0) * (1 + self.final_cost) < self.deadline

    def _try(self, choice: _Choice) -> float:
        if choice not in self._scores:
            started = time.perf_counter()
            try:
                self._scores[choice] = self.bench.score(self.bench.predictions(choice, self.splits), self.splits)
            except ZhtkError:  # these settings do not suit these rows
                self._scores[choice] = 0
            self._seconds[choice.kind] = time.perf_counter() - started
            self.trials += 1
            progress("tuning", self.trials, None, f"{self.trials} trials, best {100 * max(self._scores.values()):.2f}")
        return self._scores[choice]

    def _suggest_steps(self, trial: Any, kind: str) -> str | None:
        """--steps settles the recipe. A stream's steps are kept, and others may follow them."""
        data, classifier = self.bench.data, kind_class(kind)(kind, {})
        if self.bench.plan.steps is not None or data.pending.steps or "heads" in classifier.reads or data.rows.vectors:
            return None
        done = data.steps_done
        default = Recipe("" if done else classifier.default_recipe)
        start = [str(step) for step in default.steps if step.name not in _OPTIONAL_STEPS]
        needed = ["seg"] * ("text" not in classifier.reads)
        optional = (name for name in _OPTIONAL_STEPS if name not in done)
        return " | ".join(
            start + [name for name in optional if name in needed or trial.suggest_categorical(name, [False, True])]
        )

    def _suggest_settings(self, trial: Any, kind: str) -> tuple[tuple[str, Any], ...]:
        fixed = {key.replace("-", "_") for key in self.bench.plan.settings}
        fixed |= kind_class(kind).meaningless_settings(self.bench.data.labelling, len(self.bench.data.labels)).keys()
        options = (option for option in kind_class(kind).options() if option.tried and option.key not in fixed)
        return tuple((option.key, _suggest(trial, option)) for option in options)


def _suggest(trial: Any, option: Option) -> Any:
    if option.type not in (int, float):
        return trial.suggest_categorical(option.key, option.tried)
    low, high = option.tried
    is_log = low > 0 and high > 10 * low
    if option.type is int:
        return trial.suggest_int(option.key, low, high, log=is_log)
    return float(f"{trial.suggest_float(option.key, low, high, log=is_log):.2g}")  # so that the command is readable
