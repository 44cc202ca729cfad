"""Stores a data set as arrays of word ids, so that words can be counted quickly."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets, segment_indices, sort_and_count
from zhtk.core.disk_list import LargeListBuilder
from zhtk.core.errors import DataError
from zhtk.core.hashing import batch_bounds, fingerprints, lengths_of
from zhtk.core.labels import NO_LABELS_CELL, LabelSet, encode_label_sets, format_label, label_sets
from zhtk.core.rows import identifying_texts, take_items
from zhtk.io.batch import Batch
from zhtk.io.reader import Reader
from zhtk.text.label_spellings import unify_label_spellings
from zhtk.text.masking.identifiers import identifying_words
from zhtk.text.segmenter import Segmenter

_TOKENS_PER_CHUNK = 1 << 20  # limits the memory that is used to count words by class


class EncodedBatch(NamedTuple):
    """Stores one batch in a form that is cheap to send between processes. `Corpus` describes the fields."""

    words: list[str]
    token_ids: Array
    token_counts: Array
    texts: list[str]
    groups: Array
    labels: list[LabelSet | None]
    was_segmented: bool
    identifier_counts: Counter[str]


def encode_batch(segmenter: Segmenter, batch: Batch) -> EncodedBatch:
    """Return a batch with its tokens as word ids. Rows that have no tokens are segmented first."""
    records = batch.records
    unsegmented = [record.get("text", "") for record in records if "tokens" not in record]
    segmented = iter(segmenter.cut(unsegmented) if unsegmented else ())
    tokens = [record["tokens"] if "tokens" in record else next(segmented) for record in records]
    id_of_word: dict[str, int] = defaultdict(count().__next__)
    token_ids = np.fromiter(map(id_of_word.__getitem__, chain.from_iterable(tokens)), np.int32)
    texts = identifying_texts(records)
    labels = label_sets([record.get("label") for record in records])
    identifier_counts = Counter[str]()
    for text, row_tokens in zip(texts, tokens, strict=True):
        if words := identifying_words(text, row_tokens):
            identifier_counts.update(token for token in row_tokens if token in words)
    return EncodedBatch(
        words=list(id_of_word),
        token_ids=token_ids,
        token_counts=lengths_of(tokens),
        texts=texts,
        groups=fingerprints(texts),
        labels=labels,
        was_segmented=bool(unsegmented),
        identifier_counts=identifier_counts,
    )


@dataclass
class Corpus:
    """Contains the texts, tokens and labels of all rows."""

    words: list[str]  # the vocabulary, in order of first appearance
    token_ids: Array  # every token of every row, as its position in `words`
    token_counts: Array  # the number of tokens in each row
    texts: Sequence[str]
    groups: Array  # each row's fingerprint, which is equal for duplicates
    classes: Array  # each row's position in `class_sets`, or -1 if it has no label
    class_sets: list[LabelSet]  # a multi-label row's whole set counts as one class here; see `by_label`
    was_segmented: bool  # whether some rows came without tokens, and were segmented here
    identifier_counts: Counter[str]  # how often each word was part of an identifier, such as a phone number

    @classmethod
    def join(cls, encoded_batches: Iterable[EncodedBatch]) -> "Corpus":
        """Join batches into one corpus, with one shared vocabulary."""
        id_of_word: dict[str, int] = defaultdict(count().__next__)  # a new word gets the next id
        batches = []
        texts = LargeListBuilder[str]()
        identifier_counts = Counter[str]()
        for batch in encoded_batches:
            if not batch.texts:
                continue
            identifier_counts.update(batch.identifier_counts)
            texts.extend(batch.texts)
            token_ids = np.fromiter(map(id_of_word.__getitem__, batch.words), np.int32)[batch.token_ids]
            # Drop what has been merged, to save memory.
            batches.append(batch._replace(words=[], token_ids=token_ids, texts=[], identifier_counts=Counter()))
        if not batches:
            raise DataError("the input is empty: there are no rows")
        classes, class_sets = encode_label_sets(
            unify_label_spellings([label for batch in batches for label in batch.labels])
        )
        return cls(
            words=list(id_of_word),
            token_ids=np.concatenate([batch.token_ids for batch in batches]),
            token_counts=np.concatenate([batch.token_counts for batch in batches]),
            texts=texts.finish(),
            groups=np.concatenate([batch.groups for batch in batches]),
            classes=np.array(classes),
            class_sets=class_sets,
            was_segmented=any(batch.was_segmented for batch in batches),
            identifier_counts=identifier_counts,
        )

    def by_label(self) -> "Corpus":
        """Return a corpus in which each multi-label row is repeated once for each of its classes."""
        if all(len(names) == 1 for names in self.class_sets):
            return self
        # Each set as a list of single classes. The extra last entry is for unlabelled rows, whose class is -1.
        singles: list[list[LabelSet | None]] = [
            [(name,) for name in names] or [None] for names in [*self.class_sets, ()]
        ]
        rows = np.repeat(np.arange(len(self.texts)), lengths_of(singles)[self.classes])
        classes, class_sets = encode_label_sets(
            [single for index in self.classes.tolist() for single in singles[index]]
        )
        return replace(
            self,
            token_ids=self.token_ids[segment_indices(offsets(self.token_counts)[rows], self.token_counts[rows])],
            token_counts=self.token_counts[rows],
            texts=take_items(self.texts, rows),
            groups=self.groups[rows],
            classes=np.array(classes),
            class_sets=class_sets,
        )

    @cached_property
    def class_names(self) -> list[str]:
        return [format_label(names) or NO_LABELS_CELL for names in self.class_sets]

    @cached_property
    def row_of_token(self) -> Array:
        return np.repeat(np.arange(len(self.token_counts)), self.token_counts)

    @cached_property
    def word_counts(self) -> Array:
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.token_ids, 1)  # bincount would first copy them all to 64 bits
        return counts

    @cached_property
    def is_identifying(self) -> Array:
        """Return, for each word, whether it is mostly part of an identifier. No report may show those words."""
        in_identifiers = np.array([self.identifier_counts.get(word, 0) for word in self.words], np.int64)
        return np.asarray(2 * in_identifiers >= np.maximum(self.word_counts, 1))

    @cached_property
    def class_sizes(self) -> Array:
        return np.bincount(self.classes[self.classes >= 0], minlength=len(self.class_names))

    def rows_by_class_and_word(self) -> tuple[Array, Array, Array]:
        """Count the rows of each class that contain each word.

        Return three parallel arrays, sorted by class: classes, word ids and row counts. Counts of zero are left out.
        """
        width = max(len(self.words), 1)
        bounds = offsets(self.token_counts)
        pairs = np.zeros(0, np.int64)  # each is class * width + word
        counts = np.zeros(0, np.int64)
        for start, end in batch_bounds(self.token_counts, _TOKENS_PER_CHUNK):
            keys = (
                np.repeat(np.arange(start, end) * width, self.token_counts[start:end])
                + self.token_ids[bounds[start] : bounds[end]]
            )
            rows, words = np.divmod(sort_and_count(keys)[0], width)  # each word once in each row
            classes = self.classes[rows]
            new_pairs, new_counts = sort_and_count((classes * width + words)[classes >= 0])
            pairs, pair_index = np.unique(np.append(pairs, new_pairs), return_inverse=True)
            counts = np.bincount(pair_index, np.append(counts, new_counts)).astype(np.int64)
        return *np.divmod(pairs, width), counts


def read_corpus(source: Reader, segmenter: Segmenter, jobs: int) -> Corpus:
    return Corpus.join(source.map(partial(encode_batch, segmenter), jobs))
