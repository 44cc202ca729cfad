"""A data set as arrays of word numbers, for counting."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from zhtk.core.arrays import Array, offsets, ragged_positions, sort_and_count
from zhtk.core.column import ColumnBuilder
from zhtk.core.errors import DataError
from zhtk.core.hashing import fingerprints, lengths_of, slices
from zhtk.core.labels import NO_LABELS_CELL, LabelSet, label_sets, number_sets, shown
from zhtk.core.rows import identifying_texts, taken
from zhtk.io.batch import Batch
from zhtk.io.reader import Reader
from zhtk.text.masking.identifiers import identifying_words
from zhtk.text.segmenter import Segmenter
from zhtk.text.spellings import one_spelling

_TOKENS_AT_ONCE = 1 << 20


class Part(NamedTuple):
    """One batch, in a form that is cheap to send between processes."""

    words: list[str]
    numbers: Array
    sizes: Array
    texts: list[str]
    groups: Array
    labels: list[LabelSet | None]
    was_cut: bool
    identifying: Counter[str]


def digest_batch(segmenter: Segmenter, batch: Batch) -> Part:
    """Rows without tokens are cut here."""
    records = batch.records
    uncut = [record.get("text", "") for record in records if "tokens" not in record]
    cut = iter(segmenter.cut(uncut) if uncut else ())
    tokens = [record["tokens"] if "tokens" in record else next(cut) for record in records]
    number: dict[str, int] = defaultdict(count().__next__)
    numbers = np.fromiter(map(number.__getitem__, chain.from_iterable(tokens)), np.int32)
    texts = identifying_texts(records)
    labels = label_sets([record.get("label") for record in records])
    identifying = Counter[str]()
    for text, row in zip(texts, tokens, strict=True):
        if words := identifying_words(text, row):
            identifying.update(token for token in row if token in words)
    return Part(list(number), numbers, lengths_of(tokens), texts, fingerprints(texts), labels, bool(uncut), identifying)


@dataclass
class Corpus:
    words: list[str]  # in order of first appearance
    numbers: Array  # every token, as its place in `words`
    sizes: Array  # tokens in each row
    texts: Sequence[str]
    groups: Array  # equal for duplicates
    classes: Array  # -1 where unlabelled
    class_sets: list[LabelSet]  # a multi-label row's whole set is its class here; see `by_label`
    was_cut: bool
    identifying: Counter[str]  # how often each word was part of an identifier, such as a phone number

    @classmethod
    def join(cls, parts: Iterable[Part]) -> "Corpus":
        number: dict[str, int] = defaultdict(count().__next__)
        kept, texts = [], ColumnBuilder[str]()
        identifying = Counter[str]()
        for part in (part for part in parts if part.texts):
            identifying.update(part.identifying)
            texts.extend(part.texts)
            numbers = np.fromiter(map(number.__getitem__, part.words), np.int32)[part.numbers]
            kept.append(part._replace(words=[], numbers=numbers, texts=[], identifying=Counter()))
        if not kept:
            raise DataError("the input is empty: there are no rows")
        classes, sets = number_sets(one_spelling([label for part in kept for label in part.labels]))
        numbers, sizes, groups = (
            np.concatenate([getattr(part, name) for part in kept]) for name in ("numbers", "sizes", "groups")
        )
        return cls(
            list(number),
            numbers,
            sizes,
            texts.finish(),
            groups,
            np.array(classes),
            sets,
            any(part.was_cut for part in kept),
            identifying,
        )

    def by_label(self) -> "Corpus":
        """With a multi-label row once for each of its classes."""
        if all(len(names) == 1 for names in self.class_sets):
            return self
        sets: list[list[LabelSet | None]] = [[(name,) for name in names] or [None] for names in [*self.class_sets, ()]]
        rows = np.repeat(np.arange(len(self.texts)), lengths_of(sets)[self.classes])
        classes, names = number_sets([one for at in self.classes.tolist() for one in sets[at]])
        numbers = self.numbers[ragged_positions(offsets(self.sizes)[rows], self.sizes[rows])]
        texts = taken(self.texts, rows)
        return replace(
            self,
            numbers=numbers,
            sizes=self.sizes[rows],
            texts=texts,
            groups=self.groups[rows],
            classes=np.array(classes),
            class_sets=names,
        )

    @cached_property
    def class_names(self) -> list[str]:
        return [shown(names) or NO_LABELS_CELL for names in self.class_sets]

    @cached_property
    def row_of_token(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def word_counts(self) -> Array:
        counts = np.zeros(len(self.words), np.int64)
        np.add.at(counts, self.numbers, 1)  # bincount would first copy them all to 64 bits
        return counts

    @cached_property
    def is_identifying(self) -> Array:
        """Flag the words that no report may show: those that are mostly part of an identifier."""
        in_identifiers = np.array([self.identifying.get(word, 0) for word in self.words], np.int64)
        return np.asarray(2 * in_identifiers >= np.maximum(self.word_counts, 1))

    @cached_property
    def class_sizes(self) -> Array:
        return np.bincount(self.classes[self.classes >= 0], minlength=len(self.class_names))

    def rows_by_class_and_word(self) -> tuple[Array, Array, Array]:
        """Each class and word that meet, and in how many rows."""
        width = max(len(self.words), 1)
        bounds, pairs, counts = offsets(self.sizes), np.zeros(0, np.int64), np.zeros(0, np.int64)
        for start, end in slices(self.sizes, _TOKENS_AT_ONCE):
            keys = (
                np.repeat(np.arange(start, end) * width, self.sizes[start:end])
                + self.numbers[bounds[start] : bounds[end]]
            )
            rows, words = np.divmod(sort_and_count(keys)[0], width)
            classes = self.classes[rows]
            new, new_counts = sort_and_count((classes * width + words)[classes >= 0])
            pairs, at = np.unique(np.append(pairs, new), return_inverse=True)
            counts = np.bincount(at, np.append(counts, new_counts)).astype(np.int64)
        return *np.divmod(pairs, width), counts


def read_corpus(source: Reader, segmenter: Segmenter, jobs: int) -> Corpus:
    return Corpus.join(source.map(partial(digest_batch, segmenter), jobs))
