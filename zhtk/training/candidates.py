"""Loads, cross-validates and measures the kinds of model that `--model auto` chooses among."""

import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import TypedDict

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import ZhtkError, format_duration
from zhtk.core.splits import assign_folds
from zhtk.models import DEFAULT_KIND, MAIN_KINDS
from zhtk.models.base import Kind
from zhtk.models.blends.blend import Blend
from zhtk.runtime.notes import note, note_handler, progress, progress_handler
from zhtk.training.compared_rows import ComparedRows, predictions_of
from zhtk.training.held_out import HeldOutScores
from zhtk.training.plan import Prepared, TrainingPlan
from zhtk.training.speed import character_count, encoded_characters_per_second, predicted_rows_per_second
from zhtk.training.trials import Split, scored_rows
from zhtk.training.weak_labels.learners import build_learners

_LEFT_OUT_PARTS = 10  # the paired test is made this many times, each time without one part of the rows
# Each of those tests is one-sided, at this level. To pass them all is about as hard as to pass one usual test at 0.05.
_ALPHA = 0.1


class KindResult(TypedDict):
    """Says how one kind of model did in a comparison."""

    kind: str
    macro_f1: float
    accuracy: float
    really_worse: bool  # than the best kind, by the paired test
    train_seconds: float  # for one fit
    predicted_per_second: float  # rows
    bytes: int  # of the classifier. `train` adds the rest of the model file


class KindComparison(TypedDict):
    """Holds the results of several kinds on the same folds."""

    rows: int  # that the folds train on. Unlabelled rows count too
    folds: int
    kinds: list[KindResult]  # the quickest first


def classifier_bytes(classifier: Kind) -> int:
    """Return how much of a model file the fitted classifier takes."""
    return sum(array.nbytes for array in classifier.state.values())


def really_worse(rows: ComparedRows, predictions: Sequence[Array], seed: int) -> list[bool]:
    """Return, for each kind's predictions, whether the best kind beats them whichever part of the rows is left out."""
    part_of_row = assign_folds(rows.data.classes[rows.rows], rows.data.groups[rows.rows], _LEFT_OUT_PARTS, seed)
    is_worse = [True] * len(predictions)
    for part in np.unique(part_of_row):
        is_kept = part_of_row != part
        kept_rows, kept_predictions = rows.where(is_kept), [predicted[is_kept] for predicted in predictions]
        best = max(kept_predictions, key=kept_rows.macro_f1)
        for index, predicted in enumerate(kept_predictions):
            gain = kept_rows.compare(best, predicted)
            is_worse[index] &= gain.delta > 0 and gain.p / 2 < _ALPHA
    return is_worse


def rows_in_splits(splits: Sequence[Split]) -> Array:
    """Return a mask of the rows that any of the splits trains on or scores."""
    return np.asarray(np.any([split.train | split.scored for split in splits], axis=0))


def without_notes() -> AbstractContextManager[None]:
    """Hide the notes of steps and fits. The fit of the chosen kind gives them again."""
    return note_handler(lambda _: None)


@dataclass
class CandidateKinds:
    """Loads and cross-validates kinds of model. A kind that fails is passed over, with a note."""

    plan: TrainingPlan  # of `auto`
    prepared: Prepared  # the main kinds have the same default steps, so they share these rows
    passed_over: dict[str, str] = field(default_factory=dict)
    _loaded: dict[str, Kind] = field(default_factory=dict)

    def load(self, kind: str) -> bool:
        """Download and load what the kind needs, and return whether it can be had."""
        progress(f"loading {kind}")
        try:
            classifier = self.plan.for_kind(kind).new_classifier()
            if isinstance(classifier, Blend):
                classifier.device = self.plan.device
                classifier.load_pretrained()
        except ZhtkError as error:
            self._pass_over(kind, error)
            return False
        self._loaded[kind] = classifier
        return True

    def choose_without_comparing(self) -> str:
        """Return the default kind or, if the classes' names are nearly all there is, the one that knows most words."""
        kind = next(filter(self.load, reversed(MAIN_KINDS))) if self.plan.classes else DEFAULT_KIND
        note(f"too few labelled rows can be scored to compare the kinds, so auto keeps {kind}")
        return kind

    def note_time(self, kind: str, splits: Sequence[Split], is_small_sample: bool) -> None:
        """Say how long a kind with an encoder will take. The other kinds take seconds."""
        classifier, data = self._loaded[kind], self.prepared.data
        if not isinstance(classifier, Blend) or not classifier.caches_encodings:
            return
        sample = self.prepared.examples.where(rows_in_splits(splits))
        training = self.prepared.examples.where(~data.is_eval_only)
        speed = encoded_characters_per_second(classifier, sample.rows)
        fits = len(splits) + 1
        sample_seconds, all_seconds = (
            character_count(examples.rows) / speed + fits * classifier.estimated_fit_seconds(examples)
            for examples in (sample, training)
        )
        message = f"{kind} will take about {format_duration(sample_seconds)}"
        if is_small_sample:
            message += f" on the sample. If it wins there, all the rows will take about {format_duration(all_seconds)}"
        note(message)

    def compare(self, kinds: Sequence[str], splits: Sequence[Split]) -> KindComparison:
        """Cross-validate the kinds on the same splits. If they all fail, raise the error of the first."""
        results, predictions, errors = [], [], []
        for done, kind in enumerate(kinds):
            progress("comparing", done, len(kinds), kind)
            try:
                with without_notes(), progress_handler(None):
                    result, predicted = self._cross_validate(kind, splits)
            except ZhtkError as error:
                errors.append((kind, error))
                continue
            results.append(result)
            predictions.append(predicted)
        if not results:
            raise errors[0][1]
        for kind, failure in errors:
            self._pass_over(kind, failure)

        # A row that is labelled only to an upper level cannot tell a right class from a wrong one.
        rows = ComparedRows.from_splits(self.prepared.data, splits)
        has_class = rows.data.classes[rows.rows] >= 0
        verdicts = really_worse(rows.where(has_class), [each[has_class] for each in predictions], self.plan.seed)
        for result, is_worse in zip(results, verdicts, strict=True):
            result["really_worse"] = is_worse
        return KindComparison(rows=int(rows_in_splits(splits).sum()), folds=len(splits), kinds=results)

    def _cross_validate(self, kind: str, splits: Sequence[Split]) -> tuple[KindResult, Array]:
        """Return a kind's result and out-of-fold predictions. One more fit, on all the folds, gives speed and size."""
        data = self.prepared.data
        learners = build_learners(self.plan.for_kind(kind), self.prepared)
        learner = learners.with_unlabelled or learners.supervised
        scores = learner.out_of_fold_scores(splits)
        held_out = HeldOutScores(data, scored_rows(splits), scores, is_cross_validated=True)
        metrics = held_out.report()

        started = time.perf_counter()
        trial = learner.run_trial(Split(rows_in_splits(splits), np.zeros(len(data), bool)))
        fit_seconds = time.perf_counter() - started
        speed = predicted_rows_per_second(trial.classifier, self.prepared.fixed_steps + trial.steps, data.rows)
        result = KindResult(
            kind=kind,
            macro_f1=metrics["macro_f1"],
            accuracy=metrics["accuracy"],
            really_worse=False,  # until the kinds are compared
            # That fit found the steps run and the encodings cached. To make them takes about as long as to predict.
            train_seconds=round(fit_seconds + len(trial.train) / speed, 3),
            predicted_per_second=round(speed, 1),
            bytes=classifier_bytes(trial.classifier),
        )
        return result, predictions_of(scores, data, held_out.calibration)

    def _pass_over(self, kind: str, error: ZhtkError) -> None:
        self.passed_over[kind] = str(error)
        note(f"passing over {kind}: {error}")
