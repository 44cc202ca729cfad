"""Distillation: a teacher's probabilities become the rows' soft labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError, listing, plural
from zhtk.core.labels import folded
from zhtk.core.sparse import Sparse, stack
from zhtk.models.base import Examples
from zhtk.models.model import ROWS_AT_ONCE, Model
from zhtk.runtime.notes import note, progress

_LEAST_SHARE = 0.02
_LABELS_WEIGHT = 0.5
# Classes that hold less than this share of the teacher's rows may be lost, with a note. It may never predict them.
_MAX_LOST_SHARE = 0.02


def teach(teacher: Model, examples: Examples, originals: Sequence[str], is_asked: Array) -> Examples:
    """A row with a label of its own takes half from each. One that neither can name stays unlabelled."""
    number = {folded(name): at for at, name in enumerate(examples.class_names)}
    columns = [number[folded(name)] for name in teacher.class_names]
    is_new = ~np.isin(np.arange(examples.class_count), columns)
    parts, classes = [], examples.classes.copy()
    for start in range(0, len(examples), ROWS_AT_ONCE):
        progress("asking the teacher", start, len(examples))
        at = np.arange(start, min(start + ROWS_AT_ONCE, len(examples)))
        texts = (text * asked for text, asked in zip(originals[start : at[-1] + 1], is_asked[at].tolist(), strict=True))
        probabilities, known = teacher.probabilities([{"text": text} for text in texts])
        soft_labels, own = np.zeros((len(at), examples.class_count)), classes[at]
        np.add.at(soft_labels.T, columns, probabilities.T * known)
        if examples.soft_labels:
            labels = examples.soft_labels.take_rows(at).dense(0, examples.class_count) > 0
        else:
            labels = own[:, None] == np.arange(examples.class_count)
        is_beyond = ~known | labels[:, is_new].any(axis=1)
        weights = np.where(own < 0, 0, np.where(is_beyond, 1, _LABELS_WEIGHT))[:, None]
        soft_labels += weights * (labels - soft_labels)
        classes[at] = np.where((own < 0) & known, soft_labels.argmax(axis=1), own)
        # Slivers go, so that the soft labels stay sparse with any number of classes.
        soft_labels[soft_labels < np.minimum(_LEAST_SHARE, soft_labels.max(axis=1, keepdims=True))] = 0
        part = Sparse.from_dense(soft_labels)
        parts.append(part.normalised(1) if examples.labelling.is_exclusive else part)
    taught = replace(examples, classes=classes, soft_labels=stack(parts))
    if not (classes >= 0).any():
        raise DataError("the teacher knows nothing in any of these rows")
    _check_classes_are_taught(teacher, taught, columns)
    return taught


def _check_classes_are_taught(teacher: Model, taught: Examples, columns: list[int]) -> None:
    """Refuse rows that lack some of the teacher's classes, as the student would never answer with those."""
    has_rows = np.bincount(taught.classes[taught.classes >= 0], minlength=taught.class_count) > 0
    if not taught.labelling.is_exclusive:
        has_rows[taught.targets.indices[taught.targets.values >= 0.5]] = True
    lost = [name for name, column in zip(teacher.class_names, columns, strict=True) if not has_rows[column]]
    if not lost:
        return
    message = (
        f"no row is of {plural(len(lost), 'class')} that the teacher has, so the new model would never answer "
        f"{listing(map(repr, lost))}. Add rows of those classes, with or without labels"
    )
    sizes = teacher.training["class_rows"]
    if sum(sizes.get(name, 0) for name in lost) > _MAX_LOST_SHARE * sum(sizes.values()):
        raise DataError(message)
    note(message)
