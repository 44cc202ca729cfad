"""Checks quickly, without parsing its rows, whether a file may be a review sheet, and when it was saved."""

import os
import re
import zlib
from contextlib import suppress
from typing import IO

from zhtk.io.batch import LABEL_BEFORE_FIELD

# The name of the `label_before` column in UTF-8, and in UTF-16 of either byte order.
_COLUMN_NAME_BYTES = LABEL_BEFORE_FIELD.encode(), LABEL_BEFORE_FIELD.encode("utf-16-le")[:-1]
_BLOCK_BYTES = 1 << 18  # how much is searched at each end of a file
_MAX_STRINGS_BYTES = 64 << 20  # how much of a workbook's shared strings is searched
_ZIP_MAGIC, _GZIP_MAGIC = b"PK\x03\x04", b"\x1f\x8b"
_WORKBOOK_TIME = re.compile(rb"<(?:\w+:)?(created|modified)\b[^>]*>([^<]+)<")


def may_hold_reviews(path: str) -> bool:
    """Return whether the name of the `label_before` column occurs near the start or the end of a plain file.

    The name occurs there in a table, in a review sheet of any format, and in files that `cat` has joined.
    """
    if not os.path.isfile(path):
        return False
    with suppress(OSError, zlib.error), open(path, "rb") as file:  # the reader says what is wrong with the file
        position = file.tell()
        try:
            return _file_has_column_name(file)
        finally:
            file.seek(position)  # on macOS, /dev/stdin shares its position with stdin
    return False


def _file_has_column_name(file: IO[bytes]) -> bool:
    start = file.read(_BLOCK_BYTES)
    if start.startswith(_ZIP_MAGIC):
        return _zip_has_column_name(file)
    if start.startswith(_GZIP_MAGIC):
        return _has_column_name(zlib.decompressobj(wbits=31).decompress(start, _BLOCK_BYTES))
    file.seek(max(file.seek(0, os.SEEK_END) - _BLOCK_BYTES, 0))
    return _has_column_name(start) or _has_column_name(file.read())


def _zip_has_column_name(file: IO[bytes]) -> bool:
    from zipfile import BadZipFile, ZipFile

    with suppress(BadZipFile, RuntimeError, EOFError, ValueError), ZipFile(file) as archive:
        for name in archive.namelist():
            # A workbook keeps the headers of its later sheets among all its other strings.
            size = _MAX_STRINGS_BYTES if name.endswith("sharedStrings.xml") else _BLOCK_BYTES
            with archive.open(name) as member:
                if _has_column_name(member.read(size)):
                    return True
    return False


def _has_column_name(content: bytes) -> bool:
    """Return whether the bytes contain the name of the `label_before` column."""
    lower_case = content.lower()
    return any(name in lower_case for name in _COLUMN_NAME_BYTES)


def saved_at(path: str) -> tuple[float, float]:
    """Return a key that sorts files by when they were saved.

    The time that is stored inside a workbook is compared first, because copying or mailing the file does not change it.
    """
    modified = os.path.getmtime(path) if os.path.isfile(path) else 0.0
    return workbook_times(path).get("modified", modified), modified


def workbook_times(path: str) -> dict[str, float]:
    """Return when a workbook says that it was `created` and `modified`. Any other file gives an empty dict."""
    from datetime import datetime
    from zipfile import BadZipFile, ZipFile

    if os.path.isfile(path):
        with suppress(OSError, BadZipFile, KeyError, ValueError, RuntimeError, zlib.error), ZipFile(path) as archive:
            with archive.open("docProps/core.xml") as member:
                times = _WORKBOOK_TIME.findall(member.read(_BLOCK_BYTES))
            return {name.decode(): datetime.fromisoformat(time.decode()).timestamp() for name, time in times}
    return {}
