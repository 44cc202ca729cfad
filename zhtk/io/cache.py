"""Where steps leave a user's lexicons and word vectors, named by digest, for a later `train` to find."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from zhtk.core.errors import DataError
from zhtk.io.atomic import replacing

REFERENCE = re.compile(r"(.+)@([0-9a-f]{12})")


class NotCachedError(DataError):
    def __init__(self, reference: str) -> None:
        super().__init__(f"{reference} is not in this machine's cache")


def digest_of(content: bytes) -> str:
    from hashlib import sha256

    return sha256(content).hexdigest()[:12]


def public_name(path: str) -> str:
    """A file's name as records show it: no folder, and nothing that needs quoting."""
    return re.sub(r"[^\w.-]", "_", Path(path).name)


def fetch(digest: str) -> bytes | None:
    for folder in _folders():
        try:
            content = (folder / digest).read_bytes()
        except OSError:
            continue
        if digest_of(content) == digest:
            return content
    return None


def keep(content: bytes) -> None:
    """If nowhere is writable, `train` says what to do."""
    digest = digest_of(content)
    if fetch(digest) is not None:
        return
    for folder in _folders():
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(str(folder / digest)) as file:
                file.write(content)
        except (OSError, DataError):
            continue
        return


def _folders() -> Iterator[Path]:
    from platformdirs import user_cache_path

    yield user_cache_path("zhtk") / "by-digest"

    from tempfile import gettempdir

    yield Path(gettempdir()) / f"zhtk-by-digest-{os.getuid() if hasattr(os, 'getuid') else 'user'}"
