"""Gathering labelled rows from a stream, and checking that its recipe is what it claims."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.column import ColumnBuilder
from zhtk.core.errors import DataError, plural
from zhtk.core.hashing import fingerprints
from zhtk.core.hierarchy import ancestors
from zhtk.core.labels import (
    LabelSet,
    as_written,
    class_name,
    class_sizes,
    label_set,
    label_sets,
    listed,
    main_classes,
    natural_order,
)
from zhtk.core.rows import Record, Rows, identifying_texts, original_texts, taken
from zhtk.core.vectors import Vectors
from zhtk.io.batch import LABEL_BEFORE_FIELD, PART_FIELD, Batch, Columns, place
from zhtk.io.class_list import ClassList
from zhtk.io.records import no_labelled_rows
from zhtk.io.spellings import one_spelling
from zhtk.models.labelling import labelling_for
from zhtk.models.model import Model
from zhtk.runtime.notes import note, progress
from zhtk.steps.base import Phase
from zhtk.steps.recipe import Recipe
from zhtk.training.class_checks import check_classes, check_not_joined, id_column
from zhtk.training.dataset import Dataset, label_matrix
from zhtk.training.revisions import replaced_rows

MAX_CLASSES = 10_000
_REPLAYED_ROWS = 300


class _Gathering:
    def __init__(self, keeps_unlabelled: bool) -> None:
        self.keeps_unlabelled = keeps_unlabelled
        self.texts, self.originals, self.tokens = ColumnBuilder[str](), ColumnBuilder[str](), ColumnBuilder[list[str]]()
        self.heads: list[list[int]] = []
        self.vectors: list[Vectors] = []
        self.truths: list[LabelSet | None] = []
        self.groups: list[Array] = []
        self.written: dict[str, Any] = {}
        self.places: list[tuple[str, Sequence[int]]] = []
        self.history: tuple[str, bool, bool] | None = None
        self.recipe = Recipe()
        self.columns = Columns()
        self.first: list[Record] = []
        self.positions: list[Array] = []  # among all the rows that were read
        self.labels_before: dict[int, LabelSet | None] = {}  # of the rows that audit wrote
        self.read = self.in_other_parts = 0
        self.unlabelled = 0

    def add(self, batch: Batch) -> None:
        self.first = self.first or batch.records[:1]
        positions, self.read = np.arange(self.read, self.read + len(batch.records)), self.read + len(batch.records)
        truths = label_sets([record.get("label") for record in batch.records])
        fields = set().union(*batch.records)
        if None in truths or PART_FIELD in fields:
            wanted = [at for at, record in enumerate(batch.records) if self._is_wanted(record, truths[at])]
            batch, truths, positions = batch.only(wanted), [truths[at] for at in wanted], positions[wanted]
        if not (records := batch.records):
            return
        if LABEL_BEFORE_FIELD in fields:
            numbered = enumerate(records, len(self.truths))
            self.labels_before |= {
                at: label_set(r[LABEL_BEFORE_FIELD]) for at, r in numbered if LABEL_BEFORE_FIELD in r
            }
        self.positions.append(positions)
        self._check_history(batch)
        if not self.written.keys() >= {name for truth in set(truths) for name in truth or ()}:
            self.name_classes(label for record in records for label in listed(record.get("label")))
        self.truths += truths
        if len(self.written) > MAX_CLASSES:
            raise id_column(len(self.written), len(self.truths), f" The limit is {MAX_CLASSES:,} classes.")
        self.originals.extend(original_texts(records))
        if self.recipe.steps:  # else they are the originals
            self.texts.extend([record.get("text", "") for record in records])
        if "tokens" in records[0]:
            self.tokens.extend([record["tokens"] for record in records])
            self.heads += [record["heads"] for record in records if "heads" in record] if "heads" in fields else []
        if "vector" in records[0] and not self.recipe.makes("vector"):
            self.vectors.append(Vectors.from_fields([record["vector"] for record in records], batch.where(0)))
        self.groups.append(fingerprints(identifying_texts(records)))
        self.places.append((batch.origin, batch.lines))
        self.columns = batch.choice.columns if self.columns.are_usual else self.columns

    def _is_wanted(self, record: Record, truth: LabelSet | None) -> bool:
        if record.get(PART_FIELD, "train") != "train":
            self.in_other_parts += 1
            return False
        is_reviewed = LABEL_BEFORE_FIELD in record
        self.unlabelled += truth is None and not is_reviewed
        return truth is not None or is_reviewed or self.keeps_unlabelled

    def name_classes(self, labels: Iterable[Any]) -> None:
        for label in labels:
            if (name := class_name(label)) and name not in self.written:
                self.written[name] = as_written(label)

    def _check_history(self, batch: Batch) -> None:
        histories = [(record.get("_steps", ""), "tokens" in record, "vector" in record) for record in batch.records]
        if self.history is None:
            self.history, self.recipe = histories[0], Recipe.of_stream(histories[0][0])
        if histories.count(self.history) < len(histories):
            at = next(at for at, history in enumerate(histories) if history != self.history)
            raise DataError(
                f"{batch.where(at)}: this row has {_describe(*histories[at])}, but the first has "
                f"{_describe(*self.history)}. Send all rows through the same steps"
            )

    def take_back_reviewed(self, texts: Sequence[str]) -> list[int]:
        """Returns the rows that stay."""
        spelt = one_spelling([*self.truths, *self.labels_before.values()])
        self.truths, before = (
            spelt[: len(self.truths)],
            dict(zip(self.labels_before, spelt[len(self.truths) :], strict=True)),
        )
        dropped = replaced_rows(texts, self.truths, before)
        newly_labelled = sum(earlier is None and self.truths[row] is not None for row, earlier in before.items())
        self.unlabelled = max(self.unlabelled - newly_labelled, 0)
        kept = [
            row
            for row, truth in enumerate(self.truths)
            if row not in dropped and (truth is not None or self.keeps_unlabelled)
        ]
        origins = [(source, line) for source, lines in self.places for line in lines]
        self.places = [(origins[row][0], [origins[row][1]]) for row in kept]
        self.truths = [self.truths[row] for row in kept]
        self.groups, self.positions = [np.concatenate(self.groups)[kept]], [np.concatenate(self.positions)[kept]]
        return kept

    def where(self, row: int) -> str:
        for source, lines in self.places:
            if row < len(lines):
                return place(source, lines[row])
            row -= len(lines)
        raise IndexError(row)


def gather(
    batches: Iterable[Batch],
    keeps_unlabelled: bool = False,
    teacher: Model | None = None,
    trusts_labels: bool = False,
    classes: ClassList | None = None,
) -> Dataset:
    """`trusts_labels` says that the user named the label's column, so it is one however many classes it has."""
    if classes and not keeps_unlabelled:  # without any label, the unlabelled rows are all there is
        batches = list(batches)
        keeps_unlabelled = all(label_set(row.get("label")) is None for batch in batches for row in batch.records)
    found = _Gathering(keeps_unlabelled)
    for batch in batches:
        found.add(batch)
        progress("reading rows", len(found.truths))
    if found.in_other_parts:
        note(
            f"left out {plural(found.in_other_parts, 'row')} whose {PART_FIELD} is not train. "
            "zhtk eval scores on the test part, and --valid takes a part's own file or folder"
        )
    if not classes and (found.history is None or not (found.written or teacher)):
        raise no_labelled_rows(found.unlabelled, found.first)
    originals = found.originals.finish()
    rows = Rows(found.texts.finish() if found.recipe.steps else originals, found.tokens.finish() or None)
    if found.heads and not found.recipe.phases().learning.makes("heads"):
        if len(found.heads) < len(rows):
            raise DataError("only some of the rows have 'heads'. Send all rows through the same steps")
        rows = replace(rows, heads=found.heads)
    rows = replace(rows, vectors=Vectors.join(found.vectors)) if found.vectors else rows
    if found.labels_before:
        kept = found.take_back_reviewed(originals)
        rows, originals = rows.take(kept), taken(originals, kept)
    left_out = 0 if keeps_unlabelled else found.unlabelled
    if left_out:
        note(f"left out {plural(left_out, 'unlabelled row')}")
    given = teacher.labels if teacher else list(classes or ())
    spelt = one_spelling([*found.truths, *((str(class_name(label)),) for label in given)])
    truths, names = spelt[: len(found.truths)], sorted(class_sizes(spelt), key=natural_order)
    labelling = labelling_for({len(truth) for truth in set(truths) if truth is not None})
    if labelling.is_exclusive:
        branches = ancestors(names)
        names = [name for name in names if name not in branches]
        if found.columns.label_sep is None:
            check_not_joined(names)
    found.name_classes([*given, *names])
    if teacher:
        labelling = teacher.labelling if labelling.is_exclusive else labelling
    elif not classes:
        sizes = class_sizes(truths)
        check_classes(Counter({name: sizes[name] for name in names}), trusts_labels)
    elif len(names) < 2:
        raise DataError(f"there is only the class '{names[0]}'. Training needs at least two")
    whole = found.recipe
    recipe, pending = whole.split_before(lambda step: step.needs_fit or step.phase is Phase.LEARNING)
    own_fields = ["tokens"] if rows.tokens and not whole.makes("tokens") else []
    if any(step.makes != "vector" for step in pending.steps):
        # What the stream's own fit removed is gone, so these rows start again from the original text.
        if own_fields:
            raise DataError(f"'{pending}' has edited your own tokens for good. Give it to train with --steps")
        rows = recipe.apply(Rows(originals, vectors=rows.vectors))
    elif recipe.steps and not own_fields:
        _check_replay(recipe, Rows(rows.texts, rows.tokens), originals, found)
    if rows.heads and not whole.makes("heads"):  # they point at these very tokens, which therefore are the user's too
        own_fields = ["tokens", "heads"]
    own_fields += ["vector"] * bool(found.vectors)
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
        np.concatenate(found.groups or [fingerprints([])]),
        found.columns,
        originals,
        left_out,
        np.zeros(len(rows), bool),
        np.concatenate(found.positions or [np.zeros(0, np.int64)]),
    )


def _main_classes(truths: Sequence[LabelSet | None], names: list[str]) -> Array:
    """A row with none of the labels goes with the commonest class, in splits and in weighting."""
    number: dict[LabelSet | None, int] = {None: -1, **{(name,): at for at, name in enumerate(names)}}
    number |= {(branch,): -1 for branch in ancestors(names).difference(names)}
    if not number.keys() >= set(truths):
        truths, sizes = main_classes(truths), class_sizes(truths)
        number[()] = number[(max(names, key=sizes.__getitem__),)]
    return np.array(list(map(number.__getitem__, truths)), np.int64)


def _describe(spelling: str, has_tokens: bool, has_vector: bool) -> str:
    steps = f"the steps '{spelling}'" if spelling else "no steps"
    return f"{steps} and {'tokens' if has_tokens else 'no tokens'}{' and a vector' * has_vector}"


def _check_replay(recipe: Recipe, rows: Rows, originals: Sequence[str], found: _Gathering) -> None:
    """A model replays its recipe on raw text, so that must give what training saw."""
    sample = np.linspace(0, len(rows) - 1, min(len(rows), _REPLAYED_ROWS)).round().astype(int).tolist()
    cutting = recipe.phases().editing
    held, replayed = rows.take(sample), cutting.apply(Rows(taken(originals, sample)))
    for at, row in enumerate(sample):
        if held.between(at, at + 1) != replayed.between(at, at + 1):
            raise DataError(
                f"{found.where(row)}: the steps '{recipe}' do not give this row from its original text, so something "
                "else has edited it and a model could not repeat that. Edit the rows before the first step"
            )
