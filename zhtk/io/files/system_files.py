"""Recognises the files that office programs and operating systems leave beside a user's data."""

import os
from collections.abc import Sequence

from zhtk.core.errors import DataError, join_names
from zhtk.runtime.notes import note

# These prefixes are for the lock files of Excel and WPS, the lock files of LibreOffice, and the attributes that macOS
# keeps for a file.
_PREFIXES = ("~$", ".~", "._")
_NAMES = {"thumbs.db", "desktop.ini", ".ds_store", "__macosx"}


def is_system_file(name: str) -> bool:
    """Return whether a file of this name is a lock file or a system file, and so contains no rows."""
    return name.startswith(_PREFIXES) or name.lower() in _NAMES


def without_system_files(paths: Sequence[str]) -> list[str]:
    """Return the paths without the lock files and system files that a pattern such as `*.xlsx` also matches."""
    skipped = [path for path in paths if is_system_file(os.path.basename(path))]
    if not skipped:
        return list(paths)
    kept = [path for path in paths if not is_system_file(os.path.basename(path))]
    if not kept:
        raise DataError(
            f"{skipped[0]} is named like a lock file or a system file, which contains no rows. "
            "Give the data file itself, or rename this file if it does contain rows"
        )
    note(f"skipped lock files and system files: {join_names(skipped)}")
    return kept
