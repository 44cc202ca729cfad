"""Telling whether a file, or zhtk itself, is still what it was."""

import hashlib
import re
from functools import cache
from pathlib import Path

from zhtk.core.errors import DataError

_PACKAGE = Path(__file__).parents[2]


def file_digest(path: str | Path) -> str:
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def path_digest(path: Path) -> str:
    """Of a file, or of all that a folder holds."""
    if not path.is_dir():
        return file_digest(path)
    files = (file for file in sorted(path.rglob("*")) if file.is_file() and ".git" not in file.parts)
    listing = "".join(f"{file.relative_to(path).as_posix()} {file_digest(file)}\n" for file in files)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


@cache
def code_digest() -> str:
    """Of zhtk's own source, which can change while its version does not."""
    sources = (file.read_text(encoding="utf-8") for file in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    """Of the libraries that zhtk and its extras need, where they are installed."""
    from importlib.metadata import distributions

    installed = {found.name.lower(): found for found in distributions() if found.name}
    needs = (installed["zhtk"].requires or ()) if "zhtk" in installed else ()
    names = sorted({re.split(r"[^\w.-]", need)[0].lower() for need in needs if "dev" not in need.partition(";")[2]})
    return {name: installed[name].version for name in names if name in installed}
