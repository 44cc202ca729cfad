"""No output may replace a file that this command, or an earlier one in its pipe, has read.

Whatever opens a user's file calls `protect`, and whatever writes one calls `check_output`.
"""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from zhtk.core.errors import UsageError

FileId = tuple[int, int]  # device and inode, which links and other spellings of a path share


class PipedContent(NamedTuple):
    """The bytes that a command has read from one pipe so far. Only they can tell which file `cat` has sent."""

    pipe: str  # a name that no other reader or pipe has
    size: int
    checksum: int


@dataclass
class ProtectedInputs:
    announce: Callable[[FileId], None] = lambda _: None  # hears of each once
    announce_content: Callable[[PipedContent], None] = lambda _: None
    may_be_rewritten: dict[FileId, bool] = field(default_factory=dict)
    piped: dict[str, PipedContent] = field(default_factory=dict)  # to this command, or to an earlier one
    own_pipes: set[str] = field(default_factory=set)  # those that this command has read itself
    has_passed_over_piped: bool = False  # such as a title or a bad row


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
    elif not may_be_rewritten and (inputs := _inputs.get()) and _is_pipe(0 if file == "stdin" else file):
        inputs.has_passed_over_piped = True


def _is_pipe(file: str | int) -> bool:
    with suppress(OSError, ValueError):
        return stat.S_ISFIFO(os.stat(file).st_mode)
    return False


def protect_id(identity: FileId, may_be_rewritten: bool = False) -> None:
    if inputs := _inputs.get():
        if identity not in inputs.may_be_rewritten:
            inputs.announce(identity)
        inputs.may_be_rewritten[identity] = may_be_rewritten and inputs.may_be_rewritten.get(identity, True)


def protect_content(content: PipedContent, is_own: bool) -> None:
    """Protect any file that starts with these bytes. `is_own` says that this command read them, not an earlier one."""
    inputs = _inputs.get()
    if not inputs or not content.size:
        return
    known = inputs.piped.get(content.pipe)
    if not known or known.size < content.size:
        inputs.piped[content.pipe] = content
        inputs.announce_content(content)
    if is_own:
        inputs.own_pipes.add(content.pipe)


def check_output(file: str | int, is_rewrite: bool = False) -> None:
    inputs, identity = _inputs.get(), file_id(file)
    if not inputs or not identity:
        return
    if identity in inputs.may_be_rewritten:
        loses_input = not (is_rewrite and inputs.may_be_rewritten[identity])
    else:
        loses_input = isinstance(file, str) and _loses_piped_content(file, inputs, is_rewrite)
    if loses_input:
        name = file if isinstance(file, str) else "the output"
        raise UsageError(f"{name} is an input, and writing there would lose what it holds. Choose another name")


def _loses_piped_content(path: str, inputs: ProtectedInputs, is_rewrite: bool) -> bool:
    """Return whether the file, or its start, was piped in, and this command does not write all of it back."""
    size = os.path.getsize(path)
    sent = [content for content in inputs.piped.values() if content.size <= size and _starts_with(path, content)]
    if is_rewrite and not inputs.has_passed_over_piped:
        return bool(sent) and not any(content.size == size and content.pipe in inputs.own_pipes for content in sent)
    return bool(sent)


def _starts_with(path: str, content: PipedContent) -> bool:
    from zlib import crc32

    with open(path, "rb") as file:
        checksum, left = 0, content.size
        while left and (piece := file.read(min(left, 1 << 20))):
            checksum, left = crc32(piece, checksum), left - len(piece)
    return checksum == content.checksum
