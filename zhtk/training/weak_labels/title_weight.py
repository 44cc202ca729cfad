"""Chooses how much a title counts beside the whole text, by cross-validation inside the training rows."""

import numpy as np

from zhtk.core.errors import DataError
from zhtk.core.hashing import lengths_of
from zhtk.core.splits import assign_folds
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.base import Examples
from zhtk.models.stacking import member_weights
from zhtk.runtime.notes import progress_handler

_FOLDS = 2
_QUICK_SETTINGS = {"char_ngrams": 2, "epochs": 3}
_MAX_ROWS = 400  # more rows are sampled down to this, as only one number is chosen
_MAX_CHARACTERS = 80_000  # long rows are sampled further, to about this much text
_MIN_LONG_ROWS = 120  # but not to fewer rows than this
_MIN_TITLES = 30  # with fewer titled rows, a weight would be mostly chance
_MIN_WEIGHT = 0.05  # a smaller weight changes too few answers to be worth scoring the titles
_MAX_WEIGHT = 0.7  # the body always counts, even if it added nothing to the training rows' titles


def choose_title_weight(examples: Examples) -> float:
    """Return the title's share of the logits that gives the lowest log loss, or 0 if the titles do not help.

    `linear` is fitted for this whatever the kind of model, because it is the quickest.
    """
    if examples.rows.titles is None:
        return 0
    examples = _sample_with_titles(examples)
    if len(examples) < _MIN_TITLES:
        return 0
    fold_of_row = assign_folds(examples.classes, examples.groups, _FOLDS, examples.seed)
    logits, targets = [], []
    for fold in np.unique(fold_of_row):
        train = examples.where(fold_of_row != fold)
        has_rows = train.class_has_rows
        held_out = examples.where((fold_of_row == fold) & has_rows[examples.classes])
        if has_rows.sum() < 2 or not len(held_out):
            return 0
        classifier = kind_class(DEFAULT_KIND)(DEFAULT_KIND, _QUICK_SETTINGS)
        try:
            with progress_handler(None):
                classifier.fit(train)
        except DataError:  # too little is left to learn from
            return 0
        assert held_out.rows.titles is not None
        fold_logits = np.stack([classifier.scores(rows).logits for rows in (held_out.rows, held_out.rows.titles)])
        fold_logits[..., ~has_rows] = fold_logits.min(axis=2, keepdims=True)
        logits.append(fold_logits)
        targets.append(held_out.targets.dense_columns(0, examples.class_count))

    all_targets = np.concatenate(targets)
    text_weight, title_weight = member_weights(
        np.concatenate(logits, axis=1),
        all_targets,
        row_weights=np.ones(len(all_targets)),
        prior_weights=np.array([1.0, 0.0]),
        is_single_label=examples.labelling.is_single_label,
    )
    share = float(title_weight / max(text_weight + title_weight, 1e-9))
    return round(min(share, _MAX_WEIGHT), 2) if share >= _MIN_WEIGHT else 0


def _sample_with_titles(examples: Examples) -> Examples:
    """Return a random sample of the rows that have a title."""
    assert examples.rows.titles is not None
    titled_rows = np.flatnonzero([bool(title) for title in examples.rows.titles.texts])
    sample = np.random.default_rng(examples.seed).permutation(titled_rows)[:_MAX_ROWS]
    fitting_rows = np.count_nonzero(lengths_of(examples.rows.take(sample).texts).cumsum() <= _MAX_CHARACTERS)
    sample = sample[: max(fitting_rows, _MIN_LONG_ROWS)]
    return examples.where(np.isin(np.arange(len(examples)), sample))
