"""One fit and its predictions on held-out rows: the unit that a grid runs, keeps and resumes."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import zhtk
from zhtk.arrays import Array
from zhtk.errors import ZhtkError
from zhtk.experiment.cells import Cell
from zhtk.experiment.plan import check_vectors, fit_steps
from zhtk.features.ngrams import Family, count, parts_of
from zhtk.features.vectorizer import Vectorizer
from zhtk.features.vocabulary import Vocabulary
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import VectorKind
from zhtk.notes import listening, watching
from zhtk.rows import Rows
from zhtk.steps.recipe import Recipe

_WARM_UP_ROWS = 60
_warm: set[str] = set()


class Split(NamedTuple):
    train: Array  # masks over all rows
    scored: Array


class Run(NamedTuple):
    cell: int
    split: int
    seed: int


class Outcome(NamedTuple):
    predictions: Array  # the number of classes where there is none
    train_seconds: float
    test_seconds: float
    vocab: int
    features: int


@dataclass
class Workload:
    """All that a worker needs."""

    examples: Examples
    cells: list[Cell]
    rows: list[Rows]  # for each cell, after its steps up to the first that learns. Cells share equal ones
    learning: list[Recipe]
    splits: list[Split]
    version: str = zhtk.__version__


class _Stopwatch:
    """Counts this thread's processor time, which other cells running beside it leave alone."""

    def __init__(self, seconds: float = 0.0, clock: Callable[[], float] = time.thread_time) -> None:
        self.seconds, self._clock = seconds, clock

    @contextmanager
    def running(self) -> Iterator[None]:
        started = self._clock()
        yield
        self.seconds += self._clock() - started


@dataclass
class _Prepared:
    train: Examples
    scored: Rows
    train_seconds: float
    test_seconds: float


def execute(workload: Workload, runs: list[Run]) -> list[Outcome | str]:
    """Runs of one recipe on one split, which share its fitted steps and features. A failure gives its cause."""
    if workload.version != zhtk.__version__:
        return [f"the worker has zhtk {zhtk.__version__}, not {workload.version}"] * len(runs)
    with listening(lambda _: None), watching(lambda *_: None):
        try:
            shared = _prepare(workload, runs[0])
        except Exception as error:
            return [_cause(error)] * len(runs)
        vocab = _vocabulary_size(shared.train.rows)
        features: dict[Vectorizer, _Prepared] = {}
        outcomes: list[Outcome | str] = []
        for run in runs:
            try:
                outcomes.append(_run(workload.cells[run.cell], run, shared, features, vocab))
            except Exception as error:
                outcomes.append(_cause(error))
        return outcomes


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, ZhtkError) else f"{type(error).__name__}: {error}"


def _prepare(workload: Workload, run: Run) -> _Prepared:
    everything, split = replace(workload.examples, rows=workload.rows[run.cell]), workload.splits[run.split]
    train, scored = everything.where(split.train), everything.where(split.scored).rows
    fitting, applying = _Stopwatch(), _Stopwatch()
    with fitting.running():
        steps, train = fit_steps(workload.learning[run.cell], train)
    with applying.running():
        scored = steps.apply(scored)
    return _Prepared(train, scored, fitting.seconds, applying.seconds)


def _vectorized(shared: _Prepared, vectorizer: Vectorizer) -> _Prepared:
    fitting, applying = _Stopwatch(shared.train_seconds), _Stopwatch(shared.test_seconds)
    with fitting.running():
        train = replace(shared.train.rows, vectors=vectorizer.fit(shared.train.rows))
    with applying.running():
        scored = replace(shared.scored, vectors=vectorizer.transform(shared.scored))
    return _Prepared(replace(shared.train, rows=train), scored, fitting.seconds, applying.seconds)


def _run(cell: Cell, run: Run, prepared: _Prepared, features: dict[Vectorizer, _Prepared], vocab: int) -> Outcome:
    classifier = cell.new_classifier()
    check_vectors(classifier, prepared.scored.vectors is not None)
    if isinstance(classifier, VectorKind) and prepared.scored.vectors is None:
        vectorizer = classifier.new_vectorizer(prepared.train.class_count)
        if vectorizer not in features:
            features[vectorizer] = _vectorized(prepared, vectorizer)
        prepared = features[vectorizer]
    warm_up(cell, prepared.train)
    # Shared work counts towards each run, as it would for that run alone. Networks work outside this thread.
    clock = time.thread_time if classifier.is_cheap else time.perf_counter
    fitting, scoring = _Stopwatch(prepared.train_seconds, clock), _Stopwatch(prepared.test_seconds, clock)
    with fitting.running():
        classifier.fit(replace(prepared.train, seed=run.seed))
    with scoring.running():
        values, known = classifier.scores(prepared.scored)
    predictions = np.where(known, values.argmax(axis=1), values.shape[1]).astype(np.int16)
    return Outcome(predictions, fitting.seconds, scoring.seconds, vocab, classifier.feature_count)


def warm_up(cell: Cell, examples: Examples) -> None:
    """Imports and compiling must not count against whichever run comes first in a process."""
    classifier = cell.new_classifier()
    if cell.variant not in _warm and classifier.is_cheap:
        few = examples.where(np.arange(len(examples)) % max(len(examples) // _WARM_UP_ROWS, 1) == 0)
        with suppress(ZhtkError, ValueError):
            classifier.fit(few)
            classifier.scores(few.rows)
        _warm.add(cell.variant)


def _vocabulary_size(rows: Rows) -> int:
    words = [Family("unit" if rows.tokens is None else "word", (0,))]
    return len(Vocabulary.fit([count(part, words) for part in parts_of(rows)], 1, 1 << 40)[0])
