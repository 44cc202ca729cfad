"""Finds duplicate rows, and chooses which copies to keep."""

import pickle
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, run_starts
from zhtk.core.hashing import fingerprints, hash_strings
from zhtk.core.labels import LabelSet, encode_label_sets, label_set, label_sets, sorted_label_set
from zhtk.core.rows import working_texts
from zhtk.io.batch import Batch
from zhtk.text.label_spellings import unify_label_spellings
from zhtk.text.normalised import normalised

MatchMode = Literal["exact", "normalised", "near"]


class BatchKeys(NamedTuple):
    """Contains what is needed to find a batch's duplicates. Only these keys stay in memory. The rows are on disk."""

    keys: Array  # a hash of each row's text, which is equal for duplicates
    is_blank: Array
    labels: Array  # each row's position in `label_sets`, or -1 if it has no label
    label_sets: list[LabelSet]
    bigrams: tuple[Array, Array] | None  # the result of `bigram_hashes`, for near-duplicates only


def hash_batch(match_mode: MatchMode, batch: Batch) -> tuple[bytes, BatchKeys]:
    """Return the batch in pickled form, to be put on disk, and the hashes of its texts."""
    texts = working_texts(batch.records)
    bigrams = None
    if match_mode == "near":
        from zhtk.analysis.near_duplicates import bigram_hashes

        bigrams = bigram_hashes(texts)
    keys = fingerprints(texts) if match_mode == "normalised" else hash_strings(texts)
    numbers, sets = encode_label_sets(label_sets([record.get("label") for record in batch.records]))
    is_blank = np.array([not text.strip() for text in texts], bool)
    labels = np.array(numbers, np.int32)
    return pickle.dumps(batch), BatchKeys(keys=keys, is_blank=is_blank, labels=labels, label_sets=sets, bigrams=bigrams)


def duplicate_keys(
    batch_keys: list[BatchKeys], batches: Iterable[Batch], match_mode: MatchMode, min_similarity: float
) -> Array:
    """Return a key for each row of all the batches. Rows with the same key are duplicates."""
    keys = np.concatenate([batch.keys for batch in batch_keys])
    if match_mode == "near":
        from zhtk.analysis.near_duplicates import representatives

        hashes, counts = zip(*(batch.bigrams for batch in batch_keys if batch.bigrams), strict=True)
        return np.asarray(keys[representatives(np.concatenate(hashes), np.concatenate(counts), min_similarity)])
    if match_mode == "normalised":
        # Fingerprints are quick but ignore too much, so rows with equal ones are compared by their normalised text.
        rows = np.sort(_repeated_rows(keys))
        keys[rows] += hash_strings(list(map(normalised, texts_at(batches, rows.tolist()))))
    return keys


def _repeated_rows(keys: Array) -> Array:
    """Return the rows that share their key with another row, sorted by key and then by position."""
    order = np.argsort(keys, kind="stable")
    if not len(keys):
        return order
    same_as_next = keys[order[1:]] == keys[order[:-1]]
    return np.asarray(order[np.append(same_as_next, False) | np.append(False, same_as_next)])


def texts_at(batches: Iterable[Batch], rows: list[int]) -> list[str]:
    """Return the texts of these rows. `rows` must be sorted, and are numbered across all the batches."""
    if not rows:
        return []
    texts: list[str] = []
    start = 0
    for batch in batches:
        rows_in_batch = rows[len(texts) : bisect_left(rows, start + len(batch.records))]
        texts += working_texts([batch.records[row - start] for row in rows_in_batch])
        start += len(batch.records)
        if len(texts) == len(rows):
            break
    return texts


def deduplicate(keys: Array, batch_keys: list[BatchKeys], policy: str) -> tuple[Array, list[dict[LabelSet, int]]]:
    """Return a flag for each row that is kept, and the label conflicts.

    A conflict is a text whose copies have different labels. Each conflict is a map from each label to its first row.
    `policy` is the value of --conflicts, which decides which of the copies are kept.
    """
    sets = unify_label_spellings([labels for batch in batch_keys for labels in batch.label_sets])
    label_offsets = np.cumsum([0, *(len(batch.label_sets) for batch in batch_keys)])
    label_ids = np.concatenate(
        [
            np.where(batch.labels < 0, -1, batch.labels + offset)
            for batch, offset in zip(batch_keys, label_offsets, strict=False)
        ]
    )
    repeated = _repeated_rows(keys)
    # Blank rows do not count as duplicates of each other.
    repeated = repeated[~np.concatenate([batch.is_blank for batch in batch_keys])[repeated]]
    label_of = [*sets, None]  # so that -1 gives None
    conflicts = []
    is_kept = np.ones(len(keys), bool)
    is_kept[repeated] = False
    for start, end in pairwise([*run_starts(keys[repeated]).tolist(), len(repeated)]):
        rows = repeated[start:end].tolist()
        labels = [label_of[label_id] for label_id in label_ids[rows].tolist()]
        first_row_of_label: dict[LabelSet, int] = {}
        for row, label in zip(rows, labels, strict=True):
            if label is not None:
                first_row_of_label.setdefault(label, row)
        # Keep an unlabelled copy only if no copy has a label.
        kept_rows = list(first_row_of_label.values()) or rows[:1]
        if len(first_row_of_label) > 1:
            conflicts.append(first_row_of_label)
            if policy in ("first", "merge"):
                kept_rows = kept_rows[:1]
            elif policy == "majority":
                commonest, _ = Counter(label for label in labels if label is not None).most_common(1)[0]
                kept_rows = [first_row_of_label[commonest]]
            elif policy == "drop":
                kept_rows = []
        is_kept[kept_rows] = True
    return is_kept, sorted(conflicts, key=lambda rows: min(rows.values()))


def with_merged_labels(batches: Iterable[Batch], conflicts: list[dict[LabelSet, int]]) -> Iterator[Batch]:
    """Yield the batches with each label as a list. The first copy of a conflicting text gets all copies' labels."""
    merged = {min(rows.values()): sorted_label_set(name for names in rows for name in names) for rows in conflicts}
    row = 0
    for batch in batches:
        for record in batch.records:
            if row in merged:
                record["label"] = list(merged[row])
            elif (names := label_set(record.get("label"))) is not None:
                record["label"] = list(names)
            row += 1
        yield batch
