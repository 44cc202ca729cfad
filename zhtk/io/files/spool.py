"""Batches that wait in a temporary file, for a command that must see all rows before it writes any."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Generic, TypeVar

from zhtk.core.errors import advising_on_room

Item = TypeVar("Item")
_IN_MEMORY_BYTES = 8 << 20


class Spool(Generic[Item]):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def add(self, pickled: bytes) -> None:
        """Pickled already, as a worker process can do that."""
        with advising_on_room():
            self._file.write(pickled)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextmanager
def spooling(_: type[Item]) -> Iterator[Spool[Item]]:
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        yield Spool(file)
