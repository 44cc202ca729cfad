"""Texts or tokens of very many rows, kept in a temporary file. As Python objects, ten million take gigabytes."""

import marshal
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from tempfile import TemporaryFile
from typing import Any, Generic, TypeVar, overload

import numpy as np

from zhtk.core.arrays import Array, run_starts
from zhtk.core.errors import advising_on_room

Item = TypeVar("Item", str, list[str])
MOST_IN_MEMORY = 200_000
_BLOCK_ITEMS = 256  # read together, so a scattered sample reads little else
_ITEMS_AT_ONCE = 16 * _BLOCK_ITEMS


class _Blocks:
    def __init__(self) -> None:
        self._file, self._ends, self._lock = TemporaryFile(buffering=0), [0], threading.Lock()  # noqa: SIM115

    def __del__(self) -> None:
        self._file.close()

    def add(self, items: list[Any]) -> None:
        content = marshal.dumps(items, 2)  # later versions look for repeats, which is slow
        if self._file.write(content) != len(content):
            raise OSError("the disk is full")
        self._ends.append(self._ends[-1] + len(content))

    def __getitem__(self, block: int) -> Any:
        start, size = self._ends[block], self._ends[block + 1] - self._ends[block]
        if hasattr(os, "pread"):  # forked processes share the file's position
            return marshal.loads(os.pread(self._file.fileno(), size, start))
        with self._lock:
            self._file.seek(start)
            return marshal.loads(self._file.read(size))


@dataclass(frozen=True, eq=False)
class Column(Sequence[Item]):
    _blocks: _Blocks
    lengths: Array  # of each item
    _places: Array | None = None  # among the stored items, unless it has them all

    def __len__(self) -> int:
        return len(self.lengths)

    @overload
    def __getitem__(self, at: int) -> Item: ...

    @overload
    def __getitem__(self, at: slice) -> list[Item]: ...

    def __getitem__(self, at: int | slice) -> Item | list[Item]:
        rows = range(len(self))[at]
        return (
            self._read(np.array([rows]))[0]
            if isinstance(rows, int)
            else self._read(np.arange(rows.start, rows.stop, rows.step))
        )

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(
            self[start : start + _ITEMS_AT_ONCE] for start in range(0, len(self), _ITEMS_AT_ONCE)
        )

    def __reduce__(self) -> Any:
        return list, (list(self),)

    def take(self, rows: Array) -> Sequence[Item]:
        if len(rows) <= MOST_IN_MEMORY:
            return self._read(rows)
        places = rows if self._places is None else self._places[rows]
        return replace(self, lengths=self.lengths[rows], _places=places.astype(np.int32))

    def _read(self, rows: Array) -> list[Item]:
        places = rows if self._places is None else self._places[rows]
        order = np.argsort(places, kind="stable")
        blocks: Array = places[order] // _BLOCK_ITEMS
        within = places[order] % _BLOCK_ITEMS
        found: list[Item] = []
        for start, end in pairwise([*run_starts(blocks).tolist(), len(blocks)]):
            found += map(self._blocks[int(blocks[start])].__getitem__, within[start:end].tolist())
        return found if (np.diff(places) >= 0).all() else list(map(found.__getitem__, order.argsort().tolist()))


@dataclass
class ColumnBuilder(Generic[Item]):
    """It gives a plain list, unless the items prove very many."""

    may_spill: bool = True
    _items: list[Item] = field(default_factory=list)
    _blocks: _Blocks | None = None
    _lengths: list[Array] = field(default_factory=list)

    def extend(self, items: Iterable[Item]) -> None:
        self._items += items
        if self._blocks or (self.may_spill and len(self._items) > MOST_IN_MEMORY):
            self._store(len(self._items) // _BLOCK_ITEMS * _BLOCK_ITEMS)

    def _store(self, count: int) -> None:
        with advising_on_room():
            self._blocks = self._blocks or _Blocks()
            for start in range(0, count, _BLOCK_ITEMS):
                self._blocks.add(self._items[start : min(start + _BLOCK_ITEMS, count)])
        self._lengths.append(np.fromiter(map(len, self._items), np.int32, count))
        del self._items[:count]

    def finish(self) -> Sequence[Item]:
        if not self._blocks:
            return self._items
        self._store(len(self._items))
        return Column(self._blocks, np.concatenate(self._lengths))
