"""Distils a teacher model: its probabilities become the soft labels of the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError, join_names, plural
from zhtk.core.labels import spelling_key
from zhtk.core.sparse import Sparse, vstack
from zhtk.models.base import Examples
from zhtk.models.model import PREDICTION_BATCH_SIZE, Model
from zhtk.runtime.notes import note, progress

_MIN_PROBABILITY = 0.02  # smaller ones become 0, so that the soft labels stay sparse with any number of classes
_OWN_LABEL_WEIGHT = 0.5  # of a row's own label, beside the teacher's probabilities
# Classes that hold less than this share of the teacher's rows may be lost, with a note. It may never predict them.
_MAX_LOST_SHARE = 0.02


def teach(teacher: Model, examples: Examples, originals: Sequence[str], is_asked: Array) -> Examples:
    """Return the examples with soft labels from the teacher, which sees the original text of the `is_asked` rows.

    A row that has a label takes half from its label and half from the teacher. An unlabelled row in which the teacher
    knows nothing stays unlabelled.
    """
    class_number = {spelling_key(name): number for number, name in enumerate(examples.class_names)}
    columns = [class_number[spelling_key(name)] for name in teacher.class_names]
    is_new_class = ~np.isin(np.arange(examples.class_count), columns)
    batches, classes = [], examples.classes.copy()
    for start in range(0, len(examples), PREDICTION_BATCH_SIZE):
        progress("asking the teacher", start, len(examples))
        end = min(start + PREDICTION_BATCH_SIZE, len(examples))
        texts = zip(originals[start:end], is_asked[start:end].tolist(), strict=True)
        probabilities, has_answer = teacher.probabilities([{"text": text if asked else ""} for text, asked in texts])
        soft_labels = np.zeros((end - start, examples.class_count))
        np.add.at(soft_labels.T, columns, probabilities.T * has_answer)

        own_classes = examples.classes[start:end]
        if examples.soft_labels:
            own_labels = examples.soft_labels.slice_rows(start, end).dense_columns(0, examples.class_count) > 0
        else:
            own_labels = own_classes[:, None] == np.arange(examples.class_count)
        teacher_cannot_help = ~has_answer | own_labels[:, is_new_class].any(axis=1)
        own_weights = np.where(own_classes < 0, 0, np.where(teacher_cannot_help, 1, _OWN_LABEL_WEIGHT))
        soft_labels += own_weights[:, None] * (own_labels - soft_labels)
        classes[start:end] = np.where((own_classes < 0) & has_answer, soft_labels.argmax(axis=1), own_classes)

        soft_labels[soft_labels < np.minimum(_MIN_PROBABILITY, soft_labels.max(axis=1, keepdims=True))] = 0
        batch = Sparse.from_dense(soft_labels)
        batches.append(batch.normalised(1) if examples.labelling.is_single_label else batch)
    taught = replace(examples, classes=classes, soft_labels=vstack(batches))
    if not (classes >= 0).any():
        raise DataError("the teacher knows nothing in any of these rows")
    _check_classes_are_taught(teacher, taught, columns)
    return taught


def _check_classes_are_taught(teacher: Model, taught: Examples, columns: list[int]) -> None:
    """Refuse rows that lack some of the teacher's classes, as the student would never answer with those."""
    has_rows = np.bincount(taught.classes[taught.classes >= 0], minlength=taught.class_count) > 0
    if not taught.labelling.is_single_label:
        has_rows[taught.targets.indices[taught.targets.values >= 0.5]] = True
    lost = [name for name, column in zip(teacher.class_names, columns, strict=True) if not has_rows[column]]
    if not lost:
        return
    message = (
        f"no row is of {plural(len(lost), 'class')} that the teacher has, so the new model would never answer "
        f"{join_names(map(repr, lost))}. Add rows of those classes, with or without labels"
    )
    sizes = teacher.training["class_rows"]
    if sum(sizes.get(name, 0) for name in lost) > _MAX_LOST_SHARE * sum(sizes.values()):
        raise DataError(message)
    note(message)
