"""Distillation: a teacher's probabilities become the rows' shares of each class."""

from dataclasses import replace

import numpy as np

from zhtk.arrays import Array
from zhtk.features.sparse import Sparse, stack
from zhtk.labels import folded
from zhtk.models.base import Examples
from zhtk.models.model import ROWS_AT_ONCE, Model
from zhtk.notes import progress

_LEAST_SHARE = 0.02
_LABELS_WEIGHT = 0.5


def teach(teacher: Model, examples: Examples, originals: list[str], is_asked: Array) -> Examples:
    """A row with a label of its own takes half from each. One that neither can name stays unlabelled."""
    number = {folded(name): at for at, name in enumerate(examples.class_names)}
    columns = [number[folded(name)] for name in teacher.class_names]
    is_new = ~np.isin(np.arange(examples.class_count), columns)
    parts, classes = [], examples.classes.copy()
    for start in range(0, len(examples), ROWS_AT_ONCE):
        progress("asking the teacher", start, len(examples))
        at = np.arange(start, min(start + ROWS_AT_ONCE, len(examples)))
        texts = (originals[row] if is_asked[row] else "" for row in at.tolist())
        probabilities, known = teacher.probabilities([{"text": text} for text in texts])
        shares, own = np.zeros((len(at), examples.class_count)), classes[at]
        np.add.at(shares.T, columns, probabilities.T * known)
        if examples.shares:
            labels = examples.shares.take_rows(at).dense(0, examples.class_count) > 0
        else:
            labels = own[:, None] == np.arange(examples.class_count)
        is_beyond = ~known | labels[:, is_new].any(axis=1)
        weights = np.where(own < 0, 0, np.where(is_beyond, 1, _LABELS_WEIGHT))[:, None]
        shares += weights * (labels - shares)
        classes[at] = np.where((own < 0) & known, shares.argmax(axis=1), own)
        # Slivers go, so that the shares stay sparse with any number of classes.
        shares[shares < np.minimum(_LEAST_SHARE, shares.max(axis=1, keepdims=True))] = 0
        part = Sparse.from_dense(shares)
        parts.append(part.normalised(1) if examples.labelling.is_exclusive else part)
    return replace(examples, classes=classes, shares=stack(parts))
