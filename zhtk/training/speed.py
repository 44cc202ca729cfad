"""Measures how quickly a kind of model handles rows, for the comparison of `--model auto`."""

import time

import numpy as np

from zhtk.core.hashing import lengths_of
from zhtk.core.rows import Rows
from zhtk.models.base import Kind
from zhtk.models.blends.blend import Blend
from zhtk.models.model import PREDICTION_BATCH_SIZE
from zhtk.runtime.notes import progress_handler
from zhtk.steps.recipe import Recipe

# Prediction is timed on batches of these sizes in turn, until one takes long enough to trust its time.
_BATCH_SIZES = (4, 16, 64, 256, 1024, PREDICTION_BATCH_SIZE)
_LONG_ENOUGH_SECONDS = 0.4
_ENCODED_ROWS = 32  # an encoder is timed on this many rows


def predicted_rows_per_second(fitted: Kind, steps: Recipe, rows: Rows) -> float:
    """Return how many rows like these go through the steps and the fitted classifier in a second."""
    # This copy is like one from a model file. It has none of the encodings that training has cached.
    classifier = type(fitted)(fitted.kind, fitted.parameters())
    classifier.state, classifier.device = fitted.state, fitted.device
    speeds = []
    with progress_handler(None):
        for size in _BATCH_SIZES:
            batch = _evenly_spaced(rows, size)
            started = time.perf_counter()
            classifier.scores(steps.apply(batch))
            seconds = time.perf_counter() - started
            speeds.append(len(batch) / seconds)
            is_first = len(speeds) == 1  # the first batch is slow, because it loads what the classifier needs
            if seconds >= _LONG_ENOUGH_SECONDS and not is_first:
                break
    return max(speeds)


def encoded_characters_per_second(classifier: Blend, rows: Rows) -> float:
    """Return how quickly the classifier's encoder reads a few of the rows. It must have loaded its encoder."""
    with progress_handler(None):
        classifier.vectors(_evenly_spaced(rows, 1))  # the first call is slow
        batch = _evenly_spaced(rows, _ENCODED_ROWS)
        started = time.perf_counter()
        classifier.vectors(batch)
    return max(character_count(batch), 1) / (time.perf_counter() - started)


def character_count(rows: Rows) -> int:
    """Return the length of all the rows' texts, or of their tokens if they have only those."""
    return int(lengths_of(rows.texts).sum() or lengths_of(rows.spaced_texts).sum())


def _evenly_spaced(rows: Rows, count: int) -> Rows:
    """Return `count` of the rows, from all parts of the data set, or all of them if there are fewer."""
    return rows.take(np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int))
