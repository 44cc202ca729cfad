"""Works with hierarchical labels. A hierarchical label is a path of levels, such as `个税##年终奖`."""

from collections.abc import Iterable

LEVEL_SEPARATOR = "##"


def depth(path: str) -> int:
    """Return how many levels the path has."""
    return path.count(LEVEL_SEPARATOR) + 1


def cut_to_level(path: str, levels: int) -> str:
    """Return the first `levels` levels of the path."""
    return LEVEL_SEPARATOR.join(path.split(LEVEL_SEPARATOR)[:levels])


def ancestors(paths: Iterable[str]) -> set[str]:
    """Return the shorter paths that lead to these paths: `a##b##c` gives `a` and `a##b`.

    Each of these shorter paths is called a branch. A row that is labelled with a branch does not say which class below
    it is right.
    """
    return {cut_to_level(path, levels) for path in paths if LEVEL_SEPARATOR in path for levels in range(1, depth(path))}


def is_below(path: str, branch: str) -> bool:
    """Return whether the path starts with the levels of `branch`, and has more."""
    return path.startswith(branch + LEVEL_SEPARATOR)


def lacks_upper_level(path: str) -> bool:
    """Return whether a level of the path is blank, as when only the second of two label columns is filled in."""
    return LEVEL_SEPARATOR in path and "" in path.split(LEVEL_SEPARATOR)


def fill_upper_levels(path: str, known_paths: Iterable[str]) -> str:
    """Return the path with its blank levels filled in from `known_paths`.

    If there is no way to fill in the levels, or more than one way, the path is returned unchanged.
    """
    levels = path.split(LEVEL_SEPARATOR)
    matches = {
        cut_to_level(other, len(levels))
        for other in known_paths
        if depth(other) >= len(levels)
        and all(
            level in ("", other_level) for level, other_level in zip(levels, other.split(LEVEL_SEPARATOR), strict=False)
        )
        and not lacks_upper_level(other)
    }
    return matches.pop() if len(matches) == 1 else path
