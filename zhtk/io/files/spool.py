"""Keeps batches in a temporary file, for a command that must see all rows before it writes any."""

import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from tempfile import SpooledTemporaryFile
from typing import IO, Generic, TypeVar

from zhtk.core.errors import temp_file_errors

Item = TypeVar("Item")
_IN_MEMORY_BYTES = 8 << 20  # a larger spool moves to disk


class Spool(Generic[Item]):
    """Stores pickled items in a file. After the last one is added, they can be iterated over several times."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0

    def add(self, pickled: bytes) -> None:
        """Append an item. The caller pickles the item, so that a worker process can do the pickling."""
        with temp_file_errors():
            self._file.write(pickled)
        self._count += 1

    def __iter__(self) -> Iterator[Item]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


@contextmanager
def temporary_spool(item_type: type[Item]) -> Iterator[Spool[Item]]:
    """Yield an empty spool, which is deleted after the `with` block. `item_type` is only for the type checker."""
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as file:
        yield Spool(file)
