"""Gathering labelled rows from a stream, and checking that its recipe is what it claims."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError, listing, plural
from zhtk.features.vectors import Vectors
from zhtk.hashing import fingerprints
from zhtk.io.batch import Batch, place
from zhtk.io.records import field_names
from zhtk.labels import as_written, label_keys, number_classes
from zhtk.models.base import Examples
from zhtk.notes import note, progress
from zhtk.rows import Rows, identifying_texts, original_texts
from zhtk.steps.recipe import Recipe

MAX_CLASSES = 10_000
_REPLAYED_ROWS = 300


@dataclass
class Dataset:
    rows: Rows  # after `recipe`
    recipe: Recipe  # the stream's steps, up to the first that learns
    pending: Recipe  # its other steps, which must be fitted again without the held-out rows
    own_fields: list[str]
    classes: Array
    labels: list[Any]
    class_names: list[str]
    groups: Array  # equal for duplicates
    fields: tuple[str | None, str | None]

    def __len__(self) -> int:
        return len(self.rows)

    def examples(self, rows: Rows, seed: int, device: str) -> Examples:
        return Examples(rows, self.classes, self.class_names, self.groups, seed, device)


class _Gathering:
    def __init__(self) -> None:
        self.texts: list[str] = []
        self.originals: list[str] = []
        self.tokens: list[list[str]] = []
        self.heads: list[list[int]] = []
        self.vectors: list[Vectors] = []
        self.keys: list[str] = []
        self.groups: list[Array] = []
        self.written: dict[str, Any] = {}
        self.places: list[tuple[str, Sequence[int]]] = []
        self.history: tuple[str, bool, bool] | None = None
        self.renamed: dict[str, str] = {}
        self.field_names: list[str] = []
        self.unlabelled = 0

    def add(self, batch: Batch) -> None:
        self.field_names = self.field_names or field_names(batch.records)
        keys = label_keys([record.get("label") for record in batch.records])
        if None in keys:
            self.unlabelled += keys.count(None)
            batch.keep([position for position, key in enumerate(keys) if key is not None])
        if not (records := batch.records):
            return
        self._check_history(batch)
        named = [key for key in keys if key is not None]
        if not self.written.keys() >= set(named):
            for key, record in zip(named, records, strict=True):
                if key not in self.written:
                    self.written[key] = as_written(record["label"])
        self.keys += named
        if len(self.written) > MAX_CLASSES:
            raise _id_column(len(self.written), len(self.keys), f" The limit is {MAX_CLASSES:,} classes.")
        self.texts += [record.get("text", "") for record in records]
        self.originals += original_texts(records)
        if "tokens" in records[0]:
            self.tokens += [record["tokens"] for record in records]
        self.heads += [record["heads"] for record in records if "heads" in record] if self.tokens else []
        if "vector" in records[0] and "vectorize" not in records[0].get("_steps", "").split():
            self.vectors.append(Vectors.from_fields([record["vector"] for record in records], batch.where(0)))
        self.groups.append(fingerprints(identifying_texts(records)))
        self.places.append((batch.source, batch.lines))
        self.renamed = self.renamed or batch.renamed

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


def gather(batches: Iterable[Batch]) -> Dataset:
    found = _Gathering()
    for batch in batches:
        found.add(batch)
        progress("reading rows", len(found.keys))
    if found.history is None:
        raise no_labelled_rows(found.unlabelled, found.field_names)
    if found.unlabelled:
        note(f"left out {plural(found.unlabelled, 'unlabelled row')}")
    classes, names = number_classes(found.keys)
    _check_classes(Counter(found.keys))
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
    theirs = {ours: name for name, ours in found.renamed.items()}
    return Dataset(
        rows,
        recipe,
        pending,
        own_fields,
        np.array(classes),
        [found.written[name] for name in names],
        names,
        np.concatenate(found.groups),
        (theirs.get("text"), theirs.get("label")),
    )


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


def _id_column(classes: int, rows: int, limit: str = "") -> DataError:
    return DataError(
        f"{classes:,} different labels in {rows:,} rows: the label looks like an id or free text, not a class.{limit} "
        "Name the right column with --label-field"
    )


def _check_classes(sizes: Counter[str]) -> None:
    rows = sizes.total()
    if len(sizes) < 2:
        raise DataError(f"every row has the label '{listing(sizes)}'. Training needs at least two classes")
    if len(sizes) >= max(20, 0.9 * rows) or len(sizes) >= max(1000, 0.6 * rows):
        raise _id_column(len(sizes), rows)
    if single := [name for name, size in sizes.items() if size == 1]:
        note(f"{plural(len(single), 'class')} with only one row, learnt but not scored: {listing(single)}")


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
