"""Gathering labelled rows from a stream, and checking that its recipe is what it claims."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from zhtk.arrays import Array, offsets
from zhtk.errors import DataError, excerpt, listing, plural
from zhtk.features.sparse import Sparse
from zhtk.features.vectors import Vectors
from zhtk.hashing import fingerprints, lengths_of
from zhtk.io.batch import Batch, place
from zhtk.io.records import field_names
from zhtk.labels import as_written, class_sizes, label_key, label_keys, listed, main_classes, members, natural_order
from zhtk.models.base import Examples
from zhtk.models.model import Model
from zhtk.notes import note, progress
from zhtk.rows import MANY_ROWS, Rows, identifying_texts, original_texts, sharing_words
from zhtk.steps.recipe import Recipe

MAX_CLASSES = 10_000
_REPLAYED_ROWS = 300
_USUAL_SEPARATOR = re.compile(r"\s*[,;|，；、]\s*")


@dataclass
class Dataset:
    rows: Rows  # after `recipe`
    recipe: Recipe  # the stream's steps, up to the first that learns
    pending: Recipe  # its other steps, which must be fitted again without the held-out rows
    own_fields: list[str]
    classes: Array  # -1 where unlabelled
    shares: Sparse | None  # of multi-label rows
    labels: list[Any]
    class_names: list[str]
    groups: Array  # equal for duplicates
    fields: tuple[str | None, str | None]
    label_sep: str | None
    originals: list[str]
    left_out: int  # unlabelled rows

    def __len__(self) -> int:
        return len(self.rows)

    def examples(self, rows: Rows, seed: int, device: str) -> Examples:
        labelling: dict[str, Any] = {"shares": self.shares, "is_multilabel": self.shares is not None}
        return Examples(rows, self.classes, self.class_names, self.groups, seed, device, **labelling)

    def require_one_label(self, what: str) -> None:
        if self.shares:
            raise DataError(f"these rows have several labels each, and {what} needs one label a row")


class _Gathering:
    def __init__(self, keeps_unlabelled: bool) -> None:
        self.keeps_unlabelled = keeps_unlabelled
        self.texts: list[str] = []
        self.originals: list[str] = []
        self.tokens: list[list[str]] = []
        self.heads: list[list[int]] = []
        self.vectors: list[Vectors] = []
        self.keys: list[str | None] = []
        self.groups: list[Array] = []
        self.written: dict[str, Any] = {}
        self.places: list[tuple[str, Sequence[int]]] = []
        self.history: tuple[str, bool, bool] | None = None
        self.renamed: dict[str, str] = {}
        self.field_names: list[str] = []
        self.unlabelled = 0
        self.label_sep: str | None = None

    def add(self, batch: Batch) -> None:
        self.field_names = self.field_names or field_names(batch.records)
        keys = label_keys([record.get("label") for record in batch.records])
        self.unlabelled += keys.count(None)
        if None in keys and not self.keeps_unlabelled:
            batch.keep([position for position, key in enumerate(keys) if key is not None])
            keys = list(filter(None, keys))
        if not (records := batch.records):
            return
        self._check_history(batch)
        if not self.written.keys() >= {name for key in set(keys) for name in members(key)}:
            self.name_classes(label for record in records for label in listed(record.get("label")))
        self.keys += keys
        if len(self.written) > MAX_CLASSES:
            raise _id_column(len(self.written), len(self.keys), f" The limit is {MAX_CLASSES:,} classes.")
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
        self.renamed, self.label_sep = self.renamed or batch.renamed, batch.label_sep

    def name_classes(self, labels: Iterable[Any]) -> None:
        for label in labels:
            if (key := label_key(label)) and key not in self.written:
                self.written[key] = as_written(label)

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


def gather(batches: Iterable[Batch], keeps_unlabelled: bool = False, teacher: Model | None = None) -> Dataset:
    found = _Gathering(keeps_unlabelled)
    for batch in batches:
        found.add(batch)
        progress("reading rows", len(found.keys))
    if found.history is None or not (found.written or teacher):
        raise no_labelled_rows(found.unlabelled, found.field_names)
    left_out = 0 if keeps_unlabelled else found.unlabelled
    if left_out:
        note(f"left out {plural(left_out, 'unlabelled row')}")
    if teacher:
        found.name_classes(teacher.labels)
    else:
        _check_classes(class_sizes(found.keys))
    names = sorted(found.written, key=natural_order)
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
        *number_rows(found.keys, names, bool(teacher and teacher.is_multilabel)),
        [found.written[name] for name in names],
        names,
        np.concatenate(found.groups),
        (theirs.get("text"), theirs.get("label")),
        found.label_sep,
        found.originals,
        left_out,
    )


def number_rows(keys: Sequence[str | None], names: list[str], is_multilabel: bool) -> tuple[Array, Sparse | None]:
    """Each row's class and, if some have several, all of them."""
    number: dict[str | None, int] = {None: -1, **{name: at for at, name in enumerate(names)}}
    if not is_multilabel and number.keys() >= set(keys):
        return np.array(list(map(number.__getitem__, keys))), None
    sets = [members(key) for key in keys]
    columns = np.array([number[name] for row in sets for name in row], np.int32)
    main = list(map(number.__getitem__, main_classes(keys)))
    return np.array(main), Sparse(offsets(lengths_of(sets)), columns, np.ones(len(columns), np.float32))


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
    if joined := [
        name for name in sizes if len(parts := _USUAL_SEPARATOR.split(name)) > 1 and sizes.keys() >= set(parts)
    ]:
        note(f"'{excerpt(joined[0])}' is taken as one class. If it stands for several labels, add --label-sep")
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
