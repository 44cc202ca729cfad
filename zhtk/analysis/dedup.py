"""Choosing which of several equal rows stay."""

import pickle
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, run_starts
from zhtk.core.hashing import fingerprints, hash_strings
from zhtk.core.labels import LabelSet, in_order, label_set, label_sets, number_sets
from zhtk.core.rows import working_texts
from zhtk.io.batch import Batch
from zhtk.text.normalised import normalised
from zhtk.text.spellings import one_spelling

Likeness = Literal["exact", "normalised", "near"]


class Digest(NamedTuple):
    """All that is kept in memory of a batch. The rows themselves wait on disk."""

    keys: Array  # equal for copies
    is_blank: Array
    labels: Array  # places in `label_sets`, or -1
    label_sets: list[LabelSet]
    pairs: tuple[Array, Array] | None


def digest(likeness: Likeness, batch: Batch) -> tuple[bytes, Digest]:
    texts, pairs = working_texts(batch.records), None
    if likeness == "near":
        from zhtk.analysis.near_duplicates import pairs_of

        pairs = pairs_of(texts)
    keys = fingerprints(texts) if likeness == "normalised" else hash_strings(texts)
    numbers, sets = number_sets(label_sets([record.get("label") for record in batch.records]))
    is_blank = np.array([not text.strip() for text in texts], bool)
    return pickle.dumps(batch), Digest(keys, is_blank, np.array(numbers, np.int32), sets, pairs)


def keys_of(digests: list[Digest], batches: Iterable[Batch], likeness: Likeness, least_share: float) -> Array:
    keys = np.concatenate([part.keys for part in digests])
    if likeness == "near":
        from zhtk.analysis.near_duplicates import representatives

        pairs, counts = (
            np.concatenate(column) for column in zip(*filter(None, (part.pairs for part in digests)), strict=True)
        )
        return np.asarray(keys[representatives(pairs, counts, least_share)])
    if likeness == "normalised":  # fingerprints ignore too much, so those that repeat get the slow test
        rows = np.sort(repeated_rows(keys))
        keys[rows] += hash_strings(list(map(normalised, texts_at(batches, rows.tolist()))))
    return keys


def repeated_rows(keys: Array) -> Array:
    """Those that share a key, with each key's together and in order."""
    order = np.argsort(keys, kind="stable")
    is_same = keys[order[1:]] == keys[order[:-1]]
    return order[np.append(is_same, False) | np.append(False, is_same)] if len(keys) else order


def texts_at(batches: Iterable[Batch], rows: list[int]) -> list[str]:
    """The rows must be in order."""
    texts: list[str] = []
    start = 0
    for batch in batches if rows else ():
        within = rows[len(texts) : bisect_left(rows, start + len(batch.records))]
        texts += working_texts([batch.records[row - start] for row in within])
        start += len(batch.records)
        if len(texts) == len(rows):
            break
    return texts


def deduplicate(keys: Array, digests: list[Digest], policy: str) -> tuple[Array, list[dict[LabelSet, int]]]:
    """Whether each row stays, and for each text with conflicting labels, the first row of each label."""
    sets = one_spelling([labels for part in digests for labels in part.label_sets])
    firsts = np.cumsum([0, *(len(part.label_sets) for part in digests)])
    numbers = np.concatenate(
        [np.where(part.labels < 0, -1, part.labels + first) for part, first in zip(digests, firsts, strict=False)]
    )
    repeated = repeated_rows(keys)
    repeated = repeated[~np.concatenate([part.is_blank for part in digests])[repeated]]  # no copies of each other
    stays, conflicts, label_of = np.ones(len(keys), bool), [], [*sets, None]
    stays[repeated] = False
    for start, end in pairwise([*run_starts(keys[repeated]).tolist(), len(repeated)]):
        rows = repeated[start:end].tolist()
        labels = [label_of[number] for number in numbers[rows].tolist()]
        by_label: dict[LabelSet, int] = {}
        for row, label in zip(rows, labels, strict=True):
            if label is not None:
                by_label.setdefault(label, row)
        # An unlabelled copy gives way to a labelled one.
        survivors = list(by_label.values()) or rows[:1]
        if len(by_label) > 1:
            conflicts.append(by_label)
            commonest = max(by_label, key=Counter(labels).__getitem__)
            if policy in ("first", "merge"):
                survivors = survivors[:1]
            elif policy == "majority":
                survivors = [by_label[commonest]]
            elif policy == "drop":
                survivors = []
        stays[survivors] = True
    return stays, sorted(conflicts, key=lambda rows: min(rows.values()))


def with_merged_labels(batches: Iterable[Batch], conflicts: list[dict[LabelSet, int]]) -> Iterator[Batch]:
    """Yield the batches with each label as a list. The first row of a conflicting text gets the labels of all."""
    merged = {min(rows.values()): in_order(name for names in rows for name in names) for rows in conflicts}
    row = 0
    for batch in batches:
        for record in batch.records:
            if row in merged:
                record["label"] = list(merged[row])
            elif (names := label_set(record.get("label"))) is not None:
                record["label"] = list(names)
            row += 1
        yield batch
