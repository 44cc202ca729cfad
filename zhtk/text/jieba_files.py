"""jieba's tables, without the half second that importing it takes."""

from importlib.util import find_spec
from pathlib import Path


def jieba_file(name: str) -> Path:
    package = find_spec("jieba")
    assert package and package.origin
    return Path(package.origin).parent / name
