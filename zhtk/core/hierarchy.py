"""Works with hierarchical labels. Such a label is a path of levels, such as `个税##年终奖`."""

from collections.abc import Iterable

LEVEL_MARK = "##"


def depth(path: str) -> int:
    """Return how many levels the path has."""
    return path.count(LEVEL_MARK) + 1


def cut_to(path: str, levels: int) -> str:
    """Return the first `levels` levels of the path."""
    return LEVEL_MARK.join(path.split(LEVEL_MARK)[:levels])


def ancestors(paths: Iterable[str]) -> set[str]:
    """Return the shorter paths that lead to these paths: `a##b##c` gives `a` and `a##b`.

    Such a path is called a branch. A row that is labelled with a branch does not say which class below it is right.
    """
    return {cut_to(path, levels) for path in paths if LEVEL_MARK in path for levels in range(1, depth(path))}


def is_below(path: str, branch: str) -> bool:
    """Return whether the path starts with the levels of `branch`, and has more."""
    return path.startswith(branch + LEVEL_MARK)


def lacks_upper_level(path: str) -> bool:
    """Return whether a level of the path is blank, as when only the second of two label columns is filled in."""
    return LEVEL_MARK in path and "" in path.split(LEVEL_MARK)


def completed(path: str, known_paths: Iterable[str]) -> str:
    """Return the path with its blank levels filled in from `known_paths`.

    The path is returned as it is, unless there is exactly one way to fill it in.
    """
    levels = path.split(LEVEL_MARK)
    matches = {
        cut_to(other, len(levels))
        for other in known_paths
        if depth(other) >= len(levels)
        and all(level in ("", other_level) for level, other_level in zip(levels, other.split(LEVEL_MARK), strict=False))
        and not lacks_upper_level(other)
    }
    return matches.pop() if len(matches) == 1 else path
