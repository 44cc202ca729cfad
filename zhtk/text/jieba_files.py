"""Finds jieba's data files without importing jieba, which takes half a second."""

from importlib.util import find_spec
from pathlib import Path


def jieba_file(name: str) -> Path:
    """Return the path of a file inside the jieba package, such as "dict.txt"."""
    package = find_spec("jieba")
    assert package and package.origin
    return Path(package.origin).parent / name
