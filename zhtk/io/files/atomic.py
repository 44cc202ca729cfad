"""Writing a file aside and renaming it, so that a failure never leaves half of one."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import BinaryIO

from zhtk.core.errors import DataError
from zhtk.io.files.input_guard import check_output

_OPEN_FILE = re.compile(r"/dev/(?:stdout|stderr|fd/\d+)|/proc/[^/]+/fd/\d+")


class KeepOldFile(Exception):
    """Raise inside `replacing` to leave the target as it was."""


@contextmanager
def replacing(
    path: str, is_rewrite: bool = False, check: Callable[[str, str], None] | None = None
) -> Iterator[BinaryIO]:
    """Open a temporary file that takes the place of `path` once it is complete.

    `is_rewrite` says that what is written holds all of the input, and so may take its place.
    `check` gets `path` and the complete temporary file, and may raise to keep the old file.
    """
    try:
        if is_stream(path):
            check_output(path)
            with open(path, "ab") as file, suppress(KeepOldFile):
                yield file
            return
        target = os.path.realpath(path)
        aside = os.path.join(os.path.dirname(target), f".zhtk-{os.urandom(6).hex()}.tmp")
        try:
            with suppress(KeepOldFile):
                with open(aside, "xb") as file:
                    if os.path.exists(target):
                        os.chmod(aside, stat.S_IMODE(os.stat(target).st_mode))
                    yield file
                check_output(path, is_rewrite)  # only now is all known that an earlier command has read
                if check:
                    check(path, aside)
                os.replace(aside, target)
        finally:
            with suppress(OSError):
                os.unlink(aside)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise DataError(f"cannot write {path}: {error.strerror or error}") from None


@contextmanager
def claiming(stem: str, extension: str) -> Iterator[str]:
    """The first free name of `stem`, `stem-2` and so on, held against other processes."""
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
    """A device or pipe cannot be replaced. Nor may the file behind /dev/stdout: the shell may be appending to it."""
    if not os.path.exists(path):
        return False
    names = [os.path.abspath(path), *([os.readlink(path)] if os.path.islink(path) else [])]
    return not os.path.isfile(path) or any(map(_OPEN_FILE.fullmatch, names))


def check_writable(path: str, is_rewrite: bool = False) -> None:
    """Fail before a long run, not after it."""
    check_output(path, is_rewrite)
    folder = os.path.dirname(os.path.realpath(path))
    if os.path.isdir(path):
        raise DataError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder) and not is_stream(path):
        raise DataError(f"cannot write {path}: its folder does not exist")
    if not os.access(path if os.path.exists(path) else folder, os.W_OK):
        raise DataError(f"cannot write {path}: permission denied")
