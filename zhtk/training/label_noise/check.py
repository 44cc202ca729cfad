"""Decides which rows to leave out of training as mislabelled. `train` and `audit` share this code."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.errors import DataError
from zhtk.models.base import Examples, LabelNoise, Scores
from zhtk.runtime.notes import progress, progress_handler
from zhtk.training.label_noise.checker import labelled_texts, out_of_fold_scores
from zhtk.training.label_noise.noise_model import NoiseEstimate, estimate_noise

_MAX_CLASSES = 250  # with more, the checker's tables would be too large
_MIN_CLASS_SIZE = 10  # the rows of a smaller class are never set aside, because too few others can confirm them
# So that a hard class cannot vanish, at most this share of it is set aside, and at least this many rows stay.
_MAX_SHARE_OF_CLASS, _MIN_ROWS_KEPT = 0.8, 5
# Labels count as noisy only if all of these hold. Otherwise the disagreements may be the checker's own errors.
# They were chosen on development rows of eight data sets, clean and with planted errors, at 200 to 3,000 rows.
_MIN_NOISE_RATE = 0.06
# With few rows, a hard task looks like very noisy labels. So the highest believable rate rises with the row count.
_ROW_COUNT_RANGE, _MAX_NOISE_RATE_RANGE = (300, 2000), (0.3, 0.6)
_MIN_CHECKER_ACCURACY = 0.55
_MIN_LOG_LIKELIHOOD_GAIN = 10  # over guessing without the text. Random labels stay below it
_MIN_NOISE_PER_ERROR = 0.35  # the noise rate, divided by the checker's error rate
# A row is set aside if its label's plausibility is below a threshold. The threshold rises from its first value to its
# second as the noise per checker error rises through its range.
_NOISE_PER_ERROR_RANGE, _THRESHOLD_RANGE = (0.65, 1.15), (0.06, 0.3)
# A text that has the same label in this many times the usual number of rows is never set aside: the rows agree.
_MIN_AGREEING_COPIES = 3
# Of more rows than this, a sample is checked first. If its labels are clean, the other rows are not checked.
_MAX_ROWS_WITHOUT_SAMPLE = 20_000
_MIN_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 3000, 40
_MAX_BATCH_ROWS = 50_000  # more rows are checked in batches, to limit the memory


class LabelCheck(NamedTuple):
    """Holds the result of checking the labels."""

    noise_rate: float  # the estimated share of wrong labels
    is_set_aside: Array | None  # for each row. None if the labels are not clearly noisy


def set_aside_wrong_labels(examples: Examples) -> Examples:
    """Return the examples with the labels removed that are probably wrong, and with `label_noise` filled in.

    If the labels can be trusted, or cannot be checked, the examples come back as they are.
    """
    if examples.soft_labels or examples.class_count > _MAX_CLASSES:
        return examples
    is_checked = (examples.classes >= 0) & ~examples.is_description
    labelled = examples.where(is_checked)
    if not _can_estimate_noise(labelled.classes):
        return examples
    try:
        if len(labelled) > _MAX_ROWS_WITHOUT_SAMPLE and _noise_rate_of_sample(labelled) < _MIN_NOISE_RATE:
            return examples
        check = check_labels(labelled)
    except DataError:  # no n-gram occurs in two rows
        return examples
    if check.is_set_aside is None:
        return examples
    classes = examples.classes.copy()
    classes[np.flatnonzero(is_checked)[check.is_set_aside]] = -1
    noise = LabelNoise(rate=round(check.noise_rate, 4), set_aside=int(check.is_set_aside.sum()))
    return replace(examples, classes=classes, label_noise=noise)


def _noise_rate_of_sample(examples: Examples) -> float:
    """Estimate the share of wrong labels from the rows with the lowest fingerprints, which are a random sample."""
    size = max(_MIN_SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS * examples.class_count)
    return check_labels(examples.where(examples.groups <= np.partition(examples.groups, size)[size])).noise_rate


def check_labels(examples: Examples) -> LabelCheck:
    """Check every row's label against the other rows. All the rows must be labelled."""
    batch_count = -(-len(examples) // _MAX_BATCH_ROWS)
    batch_of_row = examples.groups % np.uint64(batch_count)
    logits = np.zeros((len(examples), examples.class_count), np.float32)
    has_known_features = np.zeros(len(examples), bool)
    for batch in range(batch_count):
        progress("checking the labels", batch, batch_count)
        is_in_batch = batch_of_row == batch
        with progress_handler(None):
            scores = out_of_fold_scores(examples.where(is_in_batch))
        logits[is_in_batch], has_known_features[is_in_batch] = scores
    return judge_labels(Scores(logits, has_known_features), examples)


def judge_labels(scores: Scores, examples: Examples) -> LabelCheck:
    """Weigh each row's label against the row's out-of-fold scores. Copies with the same label count as one row."""
    first_rows, text_of_row, copies = labelled_texts(examples)
    rows = first_rows[scores.has_known_features[first_rows]]  # nothing speaks against a row with no known feature
    if not _can_estimate_noise(examples.classes[rows]):
        return LabelCheck(noise_rate=0, is_set_aside=None)
    is_large_class = np.bincount(examples.classes[rows], minlength=examples.class_count) >= _MIN_CLASS_SIZE
    rows = rows[is_large_class[examples.classes[rows]]]
    classes, logits = examples.classes[rows], scores.logits[rows]
    labels = (np.cumsum(is_large_class) - 1)[classes]  # numbered among the large classes
    estimate = estimate_noise(logits[:, is_large_class], labels)
    right_probability = estimate.posteriors[np.arange(len(rows)), labels]
    noise_rate = float(1 - right_probability.mean())
    threshold = _plausibility_threshold(noise_rate, estimate)
    if threshold is None:
        return LabelCheck(noise_rate, is_set_aside=None)

    # The posterior alone is too kind to a small class that is mostly wrong labels, as it learns those as the class.
    # So plausibility is its geometric mean with the label's probability relative to that of the best class.
    relative_probability = np.exp(logits[np.arange(len(rows)), classes] - logits.max(axis=1))
    plausibility = np.sqrt(right_probability * relative_probability)
    is_text_set_aside = np.zeros(len(first_rows), bool)
    is_text_set_aside[text_of_row[rows]] = (plausibility < threshold) & _is_among_worst_of_class(plausibility, labels)
    is_text_set_aside &= copies < _MIN_AGREEING_COPIES * np.median(copies)
    return LabelCheck(noise_rate, is_text_set_aside[text_of_row])


def _plausibility_threshold(noise_rate: float, estimate: NoiseEstimate) -> float | None:
    """Return the plausibility below which a row is set aside, or None if the labels are not clearly noisy."""
    noise_per_error = noise_rate / max(1 - estimate.expected_accuracy, 1e-9)
    max_noise_rate = np.interp(len(estimate.posteriors), _ROW_COUNT_RANGE, _MAX_NOISE_RATE_RANGE)
    is_noisy = (
        _MIN_NOISE_RATE <= noise_rate <= max_noise_rate
        and estimate.expected_accuracy >= _MIN_CHECKER_ACCURACY
        and estimate.log_likelihood_gain >= _MIN_LOG_LIKELIHOOD_GAIN
        and noise_per_error >= _MIN_NOISE_PER_ERROR
    )
    return float(np.interp(noise_per_error, _NOISE_PER_ERROR_RANGE, _THRESHOLD_RANGE)) if is_noisy else None


def _can_estimate_noise(classes: Array) -> bool:
    return bool((np.bincount(classes) >= _MIN_CLASS_SIZE).sum() >= 2)


def _is_among_worst_of_class(plausibility: Array, classes: Array) -> Array:
    """Return a mask of each class's least plausible rows, up to the share of a class that may be set aside."""
    order = np.lexsort((plausibility, classes))
    sizes = np.bincount(classes)
    rank_in_class = np.empty(len(classes), np.int64)
    rank_in_class[order] = np.arange(len(classes)) - offsets(sizes)[classes[order]]
    return np.asarray(rank_in_class < np.minimum(_MAX_SHARE_OF_CLASS * sizes, sizes - _MIN_ROWS_KEPT)[classes])
