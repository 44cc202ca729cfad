"""Writes files atomically: first under a temporary name, then renamed. A failure never leaves half a file."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import BinaryIO

from zhtk.core.errors import DataError
from zhtk.io.files.input_guard import check_output

_DESCRIPTOR_PATH = re.compile(r"/dev/(?:stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


class KeepOldFile(Exception):
    """Raise this inside `atomic_write` to leave the existing file as it was."""


@contextmanager
def atomic_write(
    path: str, is_rewrite: bool = False, check: Callable[[str, str], None] | None = None
) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete.

    `is_rewrite` says that the new content includes all of the input, so `path` may be the input file.
    `check` gets `path` and the complete temporary file, and may raise to keep the old file.
    """
    try:
        if is_stream(path):
            check_output(path)
            with open(path, "ab") as file, suppress(KeepOldFile):
                yield file
            return
        target = os.path.realpath(path)
        temporary_path = os.path.join(os.path.dirname(target), f".zhtk-{os.urandom(6).hex()}.tmp")
        try:
            with suppress(KeepOldFile):
                with open(temporary_path, "xb") as file:
                    if os.path.exists(target):
                        os.chmod(temporary_path, stat.S_IMODE(os.stat(target).st_mode))
                    yield file
                # The files that earlier commands in the pipe have read are known only once the input has ended.
                check_output(path, is_rewrite)
                if check:
                    check(path, temporary_path)
                os.replace(temporary_path, target)
        finally:
            with suppress(OSError):
                os.unlink(temporary_path)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def reserve_free_path(stem: str, extension: str) -> Iterator[str]:
    """Yield the first free path among `stem`, `stem-2` and so on, each followed by `extension`.

    An empty file is created there, so that no other process takes the name. The file is removed if the block fails.
    """
    for number in count(1):
        path = f"{stem}{extension}" if number == 1 else f"{stem}-{number}{extension}"
        try:
            open(path, "xb").close()
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise DataError(f"cannot write {path}: {error.strerror}. Choose another place with -o") from None
    try:
        yield path
    except BaseException:
        os.unlink(path)
        raise


def is_stream(path: str) -> bool:
    """Return whether the path must be written to directly, and not replaced.

    This is true for a device or a pipe, and for the file behind /dev/stdout, to which the shell may be appending.
    """
    if not os.path.exists(path):
        return False
    names = [os.path.abspath(path)]
    if os.path.islink(path):
        names.append(os.readlink(path))
    return not os.path.isfile(path) or any(map(_DESCRIPTOR_PATH.fullmatch, names))


def check_writable(path: str, is_rewrite: bool = False) -> None:
    """Raise an error if the path cannot be written. Call this before slow work, to fail early."""
    check_output(path, is_rewrite)
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise DataError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder) and not is_stream(path):
        raise DataError(f"cannot write {path}: its folder does not exist")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise DataError(f"cannot write {path}: permission denied")
