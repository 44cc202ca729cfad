"""One fit and its predictions on held-out rows: the unit that a grid runs, keeps and resumes."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import ZhtkError
from zhtk.core.rows import Rows
from zhtk.features.ngrams.counting import Family, count, parts_of
from zhtk.features.ngrams.vectorizer import Vectorizer
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.grid.cells import Cell
from zhtk.io.files.digests import code_digest
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import VectorKind
from zhtk.runtime.notes import listening, watching
from zhtk.steps.recipe import Recipe
from zhtk.training.trials import Fold, Learner, Split, Stopwatch, fit_and_score

_WARM_UP_ROWS = 60
_warm: set[str] = set()


class Run(NamedTuple):
    cell: int
    split: int
    seed: int


class RunResult(NamedTuple):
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
    code: str = field(default_factory=code_digest)


def execute(workload: Workload, runs: list[Run]) -> list[RunResult | str]:
    """Runs of one recipe on one split, which share its fitted steps and features. A failure gives its cause."""
    if workload.code != code_digest():
        return ["the worker's zhtk is not the same as this one"] * len(runs)
    first = runs[0]
    examples = replace(workload.examples, rows=workload.rows[first.cell])
    learner = Learner(workload.cells[first.cell].new_classifier, workload.learning[first.cell], examples)
    with listening(lambda _: None), watching(None):
        try:
            shared = learner.fold(workload.splits[first.split])
        except Exception as error:
            return [_cause(error)] * len(runs)
        vocab = _vocabulary_size(shared.train.rows)
        features: dict[Vectorizer, Fold] = {}
        outcomes: list[RunResult | str] = []
        for run in runs:
            try:
                outcomes.append(_run(workload.cells[run.cell], run, shared, features, vocab))
            except Exception as error:
                outcomes.append(_cause(error))
        return outcomes


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, ZhtkError) else f"{type(error).__name__}: {error}"


def _vectorized(fold: Fold, vectorizer: Vectorizer) -> Fold:
    fitting, applying = Stopwatch(fold.train_seconds), Stopwatch(fold.test_seconds)
    with fitting.running():
        train = replace(fold.train.rows, vectors=vectorizer.fit(fold.train.rows))
    with applying.running():
        scored = replace(fold.scored, vectors=vectorizer.transform(fold.scored))
    return Fold(fold.steps, replace(fold.train, rows=train), scored, fitting.seconds, applying.seconds)


def _run(cell: Cell, run: Run, fold: Fold, features: dict[Vectorizer, Fold], vocab: int) -> RunResult:
    classifier = cell.new_classifier()
    if isinstance(classifier, VectorKind) and fold.scored.vectors is None:
        vectorizer = classifier.new_vectorizer(fold.train.class_count)
        if vectorizer not in features:
            features[vectorizer] = _vectorized(fold, vectorizer)
        fold = features[vectorizer]
    warm_up(cell, fold.train)
    trial = fit_and_score(classifier, replace(fold, train=replace(fold.train, seed=run.seed)))
    values, known = trial.scores
    predictions = np.where(known, values.argmax(axis=1), values.shape[1]).astype(np.int16)
    return RunResult(predictions, trial.train_seconds, trial.test_seconds, vocab, classifier.feature_count)


def warm_up(cell: Cell, examples: Examples) -> None:
    """Imports and compiling must not count against whichever run comes first in a process."""
    classifier = cell.new_classifier()
    if cell.variant not in _warm and classifier.works_in_one_thread:
        few = examples.where(np.arange(len(examples)) % max(len(examples) // _WARM_UP_ROWS, 1) == 0)
        with suppress(ZhtkError, ValueError):
            classifier.fit(few)
            classifier.scores(few.rows)
        _warm.add(cell.variant)


def _vocabulary_size(rows: Rows) -> int:
    words = [Family("unit" if rows.tokens is None else "word", (0,))]
    return len(Vocabulary.fit([count(part, words) for part in parts_of(rows)], 1, 1 << 40)[0])
