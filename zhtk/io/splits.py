"""Sources that come divided into train, valid and test parts, as folders, files or sheets."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from zhtk.core.errors import listing
from zhtk.io.batch import PART_FIELD, Batch, Chunk, ReadOptions
from zhtk.runtime.notes import note

_WORDS = {
    "train": "training|train|训练集|训练",
    "valid": "validation|valid|val|dev|eval|验证集|验证",
    "test": "testing|test|测试集|测试",
}
_PART = re.compile(
    rf"(?:^|[\W_])(?:{'|'.join(f'(?P<{part}>{words})' for part, words in _WORDS.items())})(?:$|[\W_])", re.IGNORECASE
)


def part_of(name: str) -> str | None:
    return found.lastgroup if (found := _PART.search(name)) else None


def without_part(name: str) -> str:
    """`train_物流` is of the class 物流."""
    return _PART.sub("", name, 1) or name


def parts_among(names: Sequence[str]) -> list[str | None] | None:
    """Each name's part, if they are a training part and others. Classes may be called `train` and `test` too."""
    parts = list(map(part_of, names))
    named = set(filter(None, parts))
    is_divided = "train" in named and len(named) > 1 and parts.count(None) <= len(parts) - parts.count(None) + 1
    return parts if is_divided else None


def wanted_parts(parts: Sequence[str | None], source: str, options: ReadOptions) -> set[str]:
    present = [part for part in _WORDS if part in parts]
    if options.needs.test_split_only:
        note(f"{source}: scoring on its {present[-1]} part alone")
        return {present[-1]}
    note(f"{source}: its parts are {listing(present)}. Each row has its own in {PART_FIELD}")
    return set(present)


def in_part(chunks: Iterable[Chunk], part: str) -> Iterator[Chunk]:
    return (partial(_marked, chunk, part) for chunk in chunks)


def _marked(chunk: Chunk, part: str) -> Batch:
    batch = chunk()
    for record in batch.records:
        record[PART_FIELD] = part
    return batch
