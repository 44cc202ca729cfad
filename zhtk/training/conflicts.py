"""Counts the texts that occur with different labels."""

import numpy as np

from zhtk.core.errors import excerpt, plural
from zhtk.core.hashing import hash_strings
from zhtk.core.labels import encode_label_sets
from zhtk.core.rows import take_items
from zhtk.runtime.notes import note
from zhtk.training.dataset import Dataset


def report_conflicts(data: Dataset) -> int:
    """Return how many training texts occur with different labels, and tell the user what can be done about them."""
    at = np.flatnonzero(~data.is_unlabelled)
    _, copy_of, copies = np.unique(data.fingerprints[at], return_inverse=True, return_counts=True)
    at = at[copies[copy_of] > 1]
    texts = [text.strip() for text in take_items(data.original_texts, at)]
    labels = np.array(encode_label_sets(take_items(data.true_labels, at))[0], np.uint64)
    # Both hashes, since rows that bring only tokens have no text.
    pairs = np.unique(np.column_stack([hash_strings(texts) + data.fingerprints[at], labels]), axis=0, return_index=True)
    _, first_pair, label_counts = np.unique(pairs[0][:, 0], return_index=True, return_counts=True)
    conflicting = pairs[1][first_pair[label_counts > 1]]
    if len(conflicting):
        note(
            f"found {plural(len(conflicting), 'text')} with different labels in different rows, such as "
            f"'{excerpt(texts[conflicting.min()], 20)}'. Each row is trained on as it is. If such a text has all of "
            "its labels, merge them into lists first: zhtk dedup --conflicts merge FILE | zhtk train"
        )
    return len(conflicting)
