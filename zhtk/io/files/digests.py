"""Computes digests that show whether a file, or zhtk itself, has changed."""

import hashlib
import re
from functools import cache
from pathlib import Path

from zhtk.core.errors import DataError

_PACKAGE = Path(__file__).parents[2]


def file_digest(path: str | Path) -> str:
    """Return the SHA-256 of a file, in hex."""
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror}") from None


def path_digest(path: Path) -> str:
    """Return the digest of a file, or of the names and contents of all the files in a folder."""
    if not path.is_dir():
        return file_digest(path)
    files = (file for file in sorted(path.rglob("*")) if file.is_file() and ".git" not in file.parts)
    listing = "".join(f"{file.relative_to(path).as_posix()} {file_digest(file)}\n" for file in files)
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


@cache
def code_digest() -> str:
    """Return the digest of zhtk's source code, which can change while its version does not."""
    sources = (file.read_text(encoding="utf-8") for file in sorted(_PACKAGE.rglob("*.py"), key=Path.as_posix))
    return hashlib.sha256("".join(sources).encode()).hexdigest()


@cache
def library_versions() -> dict[str, str]:
    """Return the version of each installed library that zhtk or its extras require."""
    from importlib.metadata import distributions

    installed = {package.name.lower(): package for package in distributions() if package.name}
    requirements = (installed["zhtk"].requires or ()) if "zhtk" in installed else ()
    names = sorted(
        {
            re.split(r"[^\w.-]", requirement)[0].lower()
            for requirement in requirements
            if "dev" not in requirement.partition(";")[2]
        }
    )
    return {name: installed[name].version for name in names if name in installed}
