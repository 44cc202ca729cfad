"""The one way to fit on some rows and score others, which `train`, `grid` and `audit` share."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError, UsageError
from zhtk.core.rows import Rows
from zhtk.models.base import Examples, Kind, Scores
from zhtk.runtime.notes import progress, watching
from zhtk.steps.recipe import Recipe
from zhtk.training.levels import with_paths_completed

_UNSEEN_GAP = 30  # how far below all others a class stands that has no training row


class Split(NamedTuple):
    train: Array  # masks over all rows
    scored: Array


@dataclass
class Stopwatch:
    seconds: float = 0.0

    @contextmanager
    def running(self, clock: Callable[[], float] = time.thread_time) -> Iterator[None]:
        """By default it counts this thread's processor time, which other work beside it leaves alone."""
        started = clock()
        yield
        self.seconds += clock() - started


@dataclass
class Fold:
    """A split's rows, after steps that were fitted on its training rows alone."""

    steps: Recipe
    train: Examples
    scored: Rows
    train_seconds: float
    test_seconds: float


class Trial(NamedTuple):
    classifier: Kind
    steps: Recipe
    train: Examples
    scores: Scores  # of the scored rows
    train_seconds: float
    test_seconds: float


@dataclass(frozen=True)
class Learner:
    """All that goes from training rows to a classifier. Nothing in it may look at a scored row."""

    new_classifier: Callable[[], Kind]
    steps: Recipe  # those that learn, and any after them
    examples: Examples
    guess_labels: Callable[[Examples], Examples] | None = None  # for the unlabelled training rows
    descriptions: Examples | None = None  # of the classes, which every fold trains on

    def fold(self, split: Split) -> Fold:
        is_labelled = (self.examples.classes >= 0) | self.examples.has_branch
        is_used = split.train if self.guess_labels else split.train & is_labelled
        train, scored = self.examples.where(is_used), self.examples.where(split.scored).rows
        train = train + self.descriptions if self.descriptions else train
        fitting, applying = Stopwatch(), Stopwatch()
        with fitting.running():
            steps, rows = self.steps.fitted_for_model(train.rows, train.classes)
            train = with_paths_completed(replace(train, rows=rows))
            train = (self.guess_labels(train) if self.guess_labels else train).labelled
        with applying.running():
            scored = steps.apply(scored) if len(scored) else scored
        return Fold(steps, train, scored, fitting.seconds, applying.seconds)

    def trial(self, split: Split) -> Trial:
        return fit_and_score(self.new_classifier(), self.fold(split))

    def out_of_fold(self, splits: Sequence[Split]) -> Scores:
        """The scores of each split's rows, one split after another. A part too poor to learn from predicts nothing."""
        parts, failures = [], []
        for done, split in enumerate(splits):
            progress("cross-validating" if len(splits) > 1 else "scoring", done, len(splits))
            try:
                with watching(None):
                    parts.append(self.trial(split).scores)
            except DataError as error:
                rows = int(split.scored.sum())
                parts.append(Scores(np.zeros((rows, self.examples.class_count), np.float32), np.zeros(rows, bool)))
                failures.append(error)
        if len(failures) == len(splits):
            raise failures[0]
        return Scores(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def fit_and_score(classifier: Kind, fold: Fold) -> Trial:
    train = fold.train if classifier.learns_soft_labels else replace(fold.train, soft_labels=None)
    check_vectors(classifier, train.rows.vectors is not None)
    is_seen = train.has_rows
    if is_seen.sum() < 2:
        raise DataError("the training rows hold only one class")
    # Shared work counts towards each trial, as it would for that trial alone. Networks work outside this thread.
    clock = time.thread_time if classifier.works_in_one_thread else time.perf_counter
    fitting, scoring = Stopwatch(fold.train_seconds), Stopwatch(fold.test_seconds)
    with fitting.running(clock):
        classifier.fit(train)
    scores = Scores(np.zeros((0, train.class_count), np.float32), np.zeros(0, bool))
    if len(fold.scored):
        with scoring.running(clock):
            scores = classifier.scores(fold.scored)
        # Smoothing can lift a class that has no rows, and so guess right what a real model has never heard of.
        scores.values[:, ~is_seen] = np.minimum(scores.values[:, is_seen].min(axis=1, keepdims=True), 0) - _UNSEEN_GAP
    return Trial(classifier, fold.steps, train, scores, fitting.seconds, scoring.seconds)


def check_vectors(classifier: Kind, has_vectors: bool) -> None:
    if has_vectors and "vector" not in classifier.reads:
        raise UsageError(f"{classifier.kind} makes its own features and cannot use a vector. Drop it, or use svm")


def scored_rows(splits: Sequence[Split]) -> Array:
    """The positions of the rows that `out_of_fold` scores, in its order."""
    return np.concatenate([np.flatnonzero(split.scored) for split in splits])
