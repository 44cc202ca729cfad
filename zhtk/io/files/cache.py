"""Stores small files in the user's cache folder.

Steps store a user's lexicons and word vectors here, named by digest, for a later `train` to find. Saving a model stores
the fingerprints of its training rows, for a later `eval`.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from zhtk.core.errors import DataError
from zhtk.io.files.atomic import atomic_write

DIGEST_REFERENCE = re.compile(r"(.+)@([0-9a-f]{12})")  # NAME@DIGEST, by which a recipe refers to a cached file
_MAX_FINGERPRINT_BYTES = 256 << 20  # of all models together


class NotCachedError(DataError):
    """Reports that a recipe refers to a file which is not in the cache."""

    def __init__(self, reference: str) -> None:
        super().__init__(f"{reference} is not in this machine's cache")


def short_digest(content: bytes) -> str:
    """Return the first 12 hex digits of the content's SHA-256. This is the file's name in the cache."""
    from hashlib import sha256

    return sha256(content).hexdigest()[:12]


def public_name(path: str) -> str:
    """Return a file's name as records show it: without its folder, and without characters that need quoting."""
    return re.sub(r"[^\w.-]", "_", Path(path).name)


def fetch(digest: str) -> bytes | None:
    """Return the cached content that has this digest, or None if it is missing or damaged."""
    for folder in _cache_folders():
        try:
            content = (folder / digest).read_bytes()
        except OSError:
            continue
        if short_digest(content) == digest:
            return content
    return None


def store(content: bytes) -> None:
    """Store the content under its digest, in the first cache folder that can be written.

    A failure is ignored. If `train` needs the content later, it says what to do.
    """
    digest = short_digest(content)
    if fetch(digest) is not None:
        return
    for folder in _cache_folders():
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(str(folder / digest)) as file:
                file.write(content)
        except (OSError, DataError):
            continue
        return


def store_fingerprints(key: str, content: bytes) -> None:
    """Store a model's fingerprints where only this user can read them, and drop the oldest if there are too many.

    A failure is ignored, as `eval` also works without the fingerprints.
    """
    folder = _fingerprint_folder()
    with suppress(OSError, DataError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with atomic_write(str(folder / key)) as file:
            file.write(short_digest(content).encode() + b"\n" + content)
        total = len(content)
        others = [path for path in folder.iterdir() if path.name != key]
        for path in sorted(others, key=os.path.getmtime, reverse=True):
            total += path.stat().st_size
            if total > _MAX_FINGERPRINT_BYTES:
                path.unlink()


def fetch_fingerprints(key: str) -> bytes | None:
    """Return what was stored under this key, or None if it is missing or damaged."""
    try:
        digest, _, content = (_fingerprint_folder() / key).read_bytes().partition(b"\n")
    except OSError:
        return None
    return content if digest == short_digest(content).encode() else None


def _fingerprint_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path("zhtk") / "training-rows"


def _cache_folders() -> Iterator[Path]:
    """Yield the user's cache folder, and then a temporary folder as a fallback."""
    from platformdirs import user_cache_path

    yield user_cache_path("zhtk") / "by-digest"

    from tempfile import gettempdir

    yield Path(gettempdir()) / f"zhtk-by-digest-{os.getuid() if hasattr(os, 'getuid') else 'user'}"
