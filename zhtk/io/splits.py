"""Recognises sources that are already divided into train, valid and test splits, as folders, files or sheets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from zhtk.core.errors import join_names
from zhtk.io.batch import SPLIT_FIELD, Batch, Chunk, ReadOptions
from zhtk.runtime.notes import note

_SPLIT_WORDS = {
    "train": "training|train|训练集|训练",
    "valid": "validation|valid|val|dev|eval|验证集|验证",
    "test": "testing|test|测试集|测试",
}
_SPLIT_GROUPS = "|".join(f"(?P<{split}>{words})" for split, words in _SPLIT_WORDS.items())
_SPLIT_IN_NAME = re.compile(rf"(?:^|[\W_])(?:{_SPLIT_GROUPS})(?:$|[\W_])", re.IGNORECASE)  # as a whole word


def split_in_name(name: str) -> str | None:
    """Return the split that a name such as `dev.csv` or `测试集` refers to, or None."""
    match = _SPLIT_IN_NAME.search(name)
    return match.lastgroup if match else None


def without_split_name(name: str) -> str:
    """Return the name without its word for a split. For example, `train_物流` gives the class 物流."""
    return _SPLIT_IN_NAME.sub("", name, 1) or name


def detect_splits(names: Sequence[str]) -> list[str | None] | None:
    """Return the split of each name, or None if the names do not describe splits.

    There must be a train split and another split, and few other names. Among many other names, `train` and
    `test` are more likely to be classes.
    """
    splits = list(map(split_in_name, names))
    named = [split for split in splits if split]
    other_count = len(splits) - len(named)
    is_divided = "train" in named and len(set(named)) > 1 and other_count <= len(named) + 1
    return splits if is_divided else None


def select_splits(splits: Sequence[str | None], source: str, options: ReadOptions) -> set[str]:
    """Return the splits that the command should read, and name them in a note."""
    present = [split for split in _SPLIT_WORDS if split in splits]
    if options.needs.test_split_only:
        note(f"{source}: scoring only its {present[-1]} split")
        return {present[-1]}
    note(f"{source}: its splits are {join_names(present)}. The field {SPLIT_FIELD} gives each row's split")
    return set(present)


def with_split_field(chunks: Iterable[Chunk], split: str) -> Iterator[Chunk]:
    """Return chunks whose records also get the split's name, in the `_part` field."""
    return (partial(_parse_and_add_split, chunk, split) for chunk in chunks)


def _parse_and_add_split(chunk: Chunk, split: str) -> Batch:
    batch = chunk()
    for record in batch.records:
        record[SPLIT_FIELD] = split
    return batch
