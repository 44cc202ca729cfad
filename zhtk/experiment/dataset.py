"""Gathering labelled rows from a stream, and checking that its recipe is what it claims."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from zhtk.arrays import Array, offsets
from zhtk.errors import DataError, excerpt, listing, plural
from zhtk.features.sparse import Sparse, stack
from zhtk.features.vectors import Vectors
from zhtk.hashing import fingerprints, lengths_of
from zhtk.io.batch import Batch, Columns, place
from zhtk.io.records import field_names
from zhtk.labels import (
    LabelSet,
    as_written,
    class_name,
    class_sizes,
    label_sets,
    listed,
    main_classes,
    natural_order,
    one_spelling,
)
from zhtk.models.base import Examples
from zhtk.models.labelling import Labelling, labelling_for
from zhtk.models.model import Model, replay
from zhtk.notes import note, progress
from zhtk.rows import MANY_ROWS, Record, Rows, identifying_texts, original_texts, sharing_words
from zhtk.steps.recipe import Recipe

MAX_CLASSES = 10_000
_REPLAYED_ROWS = 300
_ID_OR_TEXT = re.compile(r"\d|.{20}")
_USUAL_SEPARATOR = re.compile(r"\s*[,;|，；、]\s*")


@dataclass
class Dataset:
    rows: Rows  # after `recipe`
    recipe: Recipe  # the stream's steps, up to the first that learns
    pending: Recipe  # its other steps, which must be fitted again without the held-out rows
    own_fields: list[str]
    truths: list[LabelSet | None]
    classes: Array  # each row's main class, or -1 if it is not one to learn from
    shares: Sparse | None  # of multi-label rows
    labelling: Labelling
    labels: list[Any]
    class_names: list[str]
    groups: Array  # equal for duplicates
    columns: Columns
    originals: list[str]
    left_out: int  # unlabelled rows
    is_extra: Array  # the rows of other files, which are only ever scored
    extra_unlabelled: int = 0

    def __len__(self) -> int:
        return len(self.rows)

    def examples(self, rows: Rows, seed: int, device: str) -> Examples:
        return Examples(
            rows,
            self.classes,
            self.class_names,
            self.groups,
            seed,
            device,
            shares=self.shares,
            labelling=self.labelling,
        )

    def with_extra(self, records: list[Record], what: str) -> "Dataset":
        """With the labelled ones of these records at its end."""
        truths = one_spelling(label_sets([record.get("label") for record in records]), self.class_names)
        labelled = [record for record, truth in zip(records, truths, strict=True) if truth is not None]
        if not labelled:
            raise DataError(f"the {what} rows have no labels")
        if self.labelling.is_exclusive and any(truth is not None and len(truth) != 1 for truth in truths):
            raise DataError(f"the {what} rows are multi-label, but the training rows are not")
        return replace(
            self,
            rows=self.rows + replay(self.recipe, self.own_fields, labelled),
            truths=self.truths + [truth for truth in truths if truth is not None],
            classes=np.append(self.classes, np.full(len(labelled), -1)),
            shares=self.shares and stack([self.shares, label_matrix([()] * len(labelled), [])]),
            groups=np.append(self.groups, fingerprints(identifying_texts(labelled))),
            originals=self.originals + original_texts(labelled),
            is_extra=np.append(self.is_extra, np.ones(len(labelled), bool)),
            extra_unlabelled=len(records) - len(labelled),
        )


class _Gathering:
    def __init__(self, keeps_unlabelled: bool) -> None:
        self.keeps_unlabelled = keeps_unlabelled
        self.texts: list[str] = []
        self.originals: list[str] = []
        self.tokens: list[list[str]] = []
        self.heads: list[list[int]] = []
        self.vectors: list[Vectors] = []
        self.truths: list[LabelSet | None] = []
        self.groups: list[Array] = []
        self.written: dict[str, Any] = {}
        self.places: list[tuple[str, Sequence[int]]] = []
        self.history: tuple[str, bool, bool] | None = None
        self.columns = Columns()
        self.field_names: list[str] = []
        self.unlabelled = 0

    def add(self, batch: Batch) -> None:
        self.field_names = self.field_names or field_names(batch.records)
        truths = label_sets([record.get("label") for record in batch.records])
        self.unlabelled += truths.count(None)
        if None in truths and not self.keeps_unlabelled:
            batch = batch.only([position for position, truth in enumerate(truths) if truth is not None])
            truths = [truth for truth in truths if truth is not None]
        if not (records := batch.records):
            return
        self._check_history(batch)
        if not self.written.keys() >= {name for truth in set(truths) for name in truth or ()}:
            self.name_classes(label for record in records for label in listed(record.get("label")))
        self.truths += truths
        if len(self.written) > MAX_CLASSES:
            raise _id_column(len(self.written), len(self.truths), f" The limit is {MAX_CLASSES:,} classes.")
        self.texts += [record.get("text", "") for record in records]
        self.originals += original_texts(records)
        if "tokens" in records[0]:
            tokens = [record["tokens"] for record in records]
            self.tokens += tokens if len(self.tokens) < MANY_ROWS else sharing_words(tokens)
        self.heads += [record["heads"] for record in records if "heads" in record] if self.tokens else []
        if "vector" in records[0] and "vectorize" not in records[0].get("_steps", "").split():
            self.vectors.append(Vectors.from_fields([record["vector"] for record in records], batch.where(0)))
        self.groups.append(fingerprints(identifying_texts(records)))
        self.places.append((batch.source, batch.lines))
        self.columns = self.columns if any(self.columns) else batch.choice.columns

    def name_classes(self, labels: Iterable[Any]) -> None:
        for label in labels:
            if (name := class_name(label)) and name not in self.written:
                self.written[name] = as_written(label)

    def _check_history(self, batch: Batch) -> None:
        histories = [(record.get("_steps", ""), "tokens" in record, "vector" in record) for record in batch.records]
        self.history = self.history or histories[0]
        if histories.count(self.history) < len(histories):
            at = next(at for at, history in enumerate(histories) if history != self.history)
            raise DataError(
                f"{batch.where(at)}: this row has {_describe(*histories[at])}, but the first has "
                f"{_describe(*self.history)}. Send all rows through the same steps"
            )

    def where(self, row: int) -> str:
        for source, lines in self.places:
            if row < len(lines):
                return place(source, lines[row])
            row -= len(lines)
        raise IndexError(row)


def gather(
    batches: Iterable[Batch], keeps_unlabelled: bool = False, teacher: Model | None = None, trusts_labels: bool = False
) -> Dataset:
    """`trusts_labels` says that the user named the label's column, so it is one however many classes it has."""
    found = _Gathering(keeps_unlabelled)
    for batch in batches:
        found.add(batch)
        progress("reading rows", len(found.truths))
    if found.history is None or not (found.written or teacher):
        raise no_labelled_rows(found.unlabelled, found.field_names)
    left_out = 0 if keeps_unlabelled else found.unlabelled
    if left_out:
        note(f"left out {plural(left_out, 'unlabelled row')}")
    taught = [(name,) for name in teacher.class_names] if teacher else []
    spelt = one_spelling([*found.truths, *taught])
    truths, names = spelt[: len(found.truths)], sorted(class_sizes(spelt), key=natural_order)
    labelling = labelling_for({len(truth) for truth in set(truths) if truth is not None})
    if teacher:
        found.name_classes(teacher.labels)
        labelling = teacher.labelling if labelling.is_exclusive else labelling
    else:
        _check_classes(class_sizes(truths), trusts_labels)
    spelling, has_tokens, _ = found.history
    whole = Recipe.of_stream(spelling)
    recipe, pending = whole.split_at_learning()
    rows = Rows(found.texts, found.tokens if has_tokens else None)
    own_fields = ["tokens"] if has_tokens and not whole.makes("tokens") else []
    if pending.names not in ([], ["vectorize"]):
        # What the stream's own fit removed is gone, so these rows start again from the original text.
        if own_fields:
            raise DataError(f"'{pending}' has edited your own tokens for good. Give it to train with --steps")
        rows = recipe.apply(Rows(found.originals))
    elif not own_fields:
        _check_replay(recipe, rows, found)
    if found.heads and not pending.makes("heads"):
        if len(found.heads) < len(rows):
            raise DataError("only some of the rows have 'heads'. Send all rows through the same steps")
        if not whole.makes("heads"):  # they point at these very tokens, which therefore are the user's own too
            own_fields = ["tokens", "heads"]
        rows = replace(rows, heads=found.heads)
    if found.vectors:
        rows = replace(rows, vectors=Vectors.join(found.vectors))
        own_fields.append("vector")
    return Dataset(
        rows,
        recipe,
        pending,
        own_fields,
        truths,
        _main_classes(truths, names),
        None if labelling.is_exclusive else label_matrix(truths, names),
        labelling,
        [found.written[name] for name in names],
        names,
        np.concatenate(found.groups),
        found.columns,
        found.originals,
        left_out,
        np.zeros(len(rows), bool),
    )


def _main_classes(truths: Sequence[LabelSet | None], names: list[str]) -> Array:
    """A row with none of the labels goes with the commonest class, in splits and in weighting."""
    number: dict[LabelSet | None, int] = {None: -1, **{(name,): at for at, name in enumerate(names)}}
    if not number.keys() >= set(truths):
        truths, sizes = main_classes(truths), class_sizes(truths)
        number[()] = number[(max(names, key=sizes.__getitem__),)]
    return np.array(list(map(number.__getitem__, truths)))


def label_matrix(truths: Sequence[LabelSet | None], names: list[str]) -> Sparse:
    """Rows × classes, with a one for each label that is among the names."""
    number = {name: at for at, name in enumerate(names)}
    numbered = {truth: [number[name] for name in truth or () if name in number] for truth in set(truths)}
    rows = list(map(numbered.__getitem__, truths))
    columns = np.fromiter(chain.from_iterable(rows), np.int32)
    return Sparse(offsets(lengths_of(rows)), columns, np.ones(len(columns), np.float32))


def no_labelled_rows(unlabelled: int, fields: list[str]) -> DataError:
    if not unlabelled:
        return DataError("the input is empty: there are no rows")
    return DataError(
        f"none of the {plural(unlabelled, 'row')} has a label. Their fields are: {listing(fields)}. "
        "Name the label with --label-field"
    )


def _describe(spelling: str, has_tokens: bool, has_vector: bool) -> str:
    steps = f"the steps '{spelling}'" if spelling else "no steps"
    return f"{steps} and {'tokens' if has_tokens else 'no tokens'}{' and a vector' * has_vector}"


def _id_column(classes: int, rows: int, advice: str) -> DataError:
    return DataError(
        f"{classes:,} different labels in {rows:,} rows: the label looks like an id or free text, not a class.{advice} "
        "For another column, give --label-field"
    )


def _check_classes(sizes: Counter[str], trusts_labels: bool) -> None:
    rows = sizes.total()
    if len(sizes) < 2:
        raise DataError(f"every row has the label '{listing(sizes)}'. Training needs at least two classes")
    seldom_repeat = len(sizes) >= max(20, 0.9 * rows) or len(sizes) >= max(1000, 0.6 * rows)
    if seldom_repeat and not trusts_labels and 2 * sum(bool(_ID_OR_TEXT.search(name)) for name in sizes) > len(sizes):
        raise _id_column(len(sizes), rows, " If it is the class, name its column with --label-field to say so.")
    if joined := [
        name for name in sizes if len(parts := _USUAL_SEPARATOR.split(name)) > 1 and sizes.keys() >= set(parts)
    ]:
        note(f"'{excerpt(joined[0])}' is taken as one class. If it stands for several labels, add --label-sep")
    if single := [name for name, size in sizes.items() if size == 1]:
        note(
            f"{plural(len(single), 'class')} with only one row, which no score can show to be learnt: {listing(single)}"
        )


def _check_replay(recipe: Recipe, rows: Rows, found: _Gathering) -> None:
    """A model replays its recipe on raw text, so that must give what training saw."""
    sample = np.linspace(0, len(rows) - 1, min(len(rows), _REPLAYED_ROWS)).round().astype(int).tolist()
    cutting = Recipe(step for step in recipe.steps if step.name != "parse")
    held, replayed = rows.take(sample), cutting.apply(Rows([found.originals[row] for row in sample]))
    for at, row in enumerate(sample):
        if held.between(at, at + 1) != replayed.between(at, at + 1):
            raise DataError(
                f"{found.where(row)}: the steps '{recipe}' do not give this row from its original text, so something "
                "else has edited it and a model could not repeat that. Edit the rows before the first step"
            )
