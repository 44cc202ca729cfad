"""No output may replace a file that this command, or an earlier one in its pipe, has read.

Whatever opens a user's file calls `protect`, and whatever writes one calls `check_output`.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from zhtk.core.errors import UsageError

FileId = tuple[int, int]  # device and inode, which links and other spellings of a path share


@dataclass
class ProtectedInputs:
    announce: Callable[[FileId], None]  # hears of each once
    may_be_rewritten: dict[FileId, bool] = field(default_factory=dict)
    streams: list[tuple[int, int]] = field(default_factory=list)  # the size and checksum of what came through pipes


_inputs: ContextVar[ProtectedInputs | None] = ContextVar("inputs", default=None)


@contextmanager
def protecting(inputs: ProtectedInputs) -> Iterator[None]:
    """For the length of one command."""
    token = _inputs.set(inputs)
    try:
        yield
    finally:
        _inputs.reset(token)


def file_id(file: str | int) -> FileId | None:
    """Of a plain file with something in it."""
    with suppress(OSError, ValueError):
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode) and status.st_size:
            return status.st_dev, status.st_ino
    return None


def protect(file: str | int, may_be_rewritten: bool = False) -> None:
    """`may_be_rewritten` lets a command that writes all that the file holds put its result in the file's place."""
    if identity := file_id(0 if file == "stdin" else file):
        protect_id(identity, may_be_rewritten)


def protect_id(identity: FileId, may_be_rewritten: bool = False) -> None:
    if inputs := _inputs.get():
        if identity not in inputs.may_be_rewritten:
            inputs.announce(identity)
        inputs.may_be_rewritten[identity] = may_be_rewritten and inputs.may_be_rewritten.get(identity, True)


def protect_content(size: int, checksum: int) -> None:
    """For what `cat` and other programs send, whose source only its contents can tell."""
    if inputs := _inputs.get():
        inputs.streams.append((size, checksum))


def check_output(file: str | int, is_rewrite: bool = False) -> None:
    inputs, identity = _inputs.get(), file_id(file)
    if not inputs or not identity:
        return
    is_input = identity in inputs.may_be_rewritten
    if is_rewrite and inputs.may_be_rewritten.get(identity, True):
        return
    if is_input or (isinstance(file, str) and _holds_a_stream(file, inputs)):
        name = file if isinstance(file, str) else "the output"
        raise UsageError(f"{name} is an input, and writing there would lose what it holds. Choose another name")


def _holds_a_stream(path: str, inputs: ProtectedInputs) -> bool:
    from zlib import crc32

    size, checksum = os.path.getsize(path), 0
    if all(size != other for other, _ in inputs.streams):
        return False
    with open(path, "rb") as file:
        while piece := file.read(1 << 20):
            checksum = crc32(piece, checksum)
    return (size, checksum) in inputs.streams
