"""Learning from rows that are labelled only to an upper level."""

from dataclasses import replace

import numpy as np

from zhtk.core.hierarchy import is_below
from zhtk.models import DEFAULT_KIND, kind_class
from zhtk.models.base import Examples
from zhtk.runtime.notes import watching


def with_paths_completed(examples: Examples) -> Examples:
    """Each such row gets the likeliest class below its branch, as a quick model of the other rows sees it."""
    is_open = examples.has_branch & (examples.classes < 0)
    if examples.branches is None or examples.soft_labels or not is_open.any():
        return examples
    branches, branch_of = np.unique(examples.branches[is_open], return_inverse=True)
    is_allowed = np.array([[is_below(name, branch) for name in examples.class_names] for branch in branches])[branch_of]
    kind = DEFAULT_KIND if examples.rows.vectors is None else "svm"
    classifier, classes = kind_class(kind)(kind, {}), examples.classes.copy()
    with watching(None):
        classifier.fit(examples.labelled)
    scores = classifier.scores(examples.where(is_open).rows).values
    classes[is_open] = np.where(is_allowed, scores, -np.inf).argmax(axis=1)
    return replace(examples, classes=classes)
