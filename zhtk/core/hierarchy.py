"""Labels in levels, written as paths such as `个税##年终奖`."""

from collections.abc import Iterable

LEVEL_MARK = "##"


def depth(path: str) -> int:
    return path.count(LEVEL_MARK) + 1


def cut_to(path: str, levels: int) -> str:
    return LEVEL_MARK.join(path.split(LEVEL_MARK)[:levels])


def ancestors(paths: Iterable[str]) -> set[str]:
    """The shorter paths that lead to these. A label among them names a branch, and not yet a class."""
    return {cut_to(path, levels) for path in paths if LEVEL_MARK in path for levels in range(1, depth(path))}


def is_below(path: str, branch: str) -> bool:
    return path.startswith(branch + LEVEL_MARK)


def lacks_upper_level(path: str) -> bool:
    """As when only the second of two columns is filled in."""
    return LEVEL_MARK in path and "" in path.split(LEVEL_MARK)


def completed(path: str, known: Iterable[str]) -> str:
    """The one known path that agrees with the levels that this one has, or else itself."""
    levels = path.split(LEVEL_MARK)
    fitting = {
        cut_to(other, len(levels))
        for other in known
        if depth(other) >= len(levels)
        and all(own in ("", theirs) for own, theirs in zip(levels, other.split(LEVEL_MARK), strict=False))
        and not lacks_upper_level(other)
    }
    return fitting.pop() if len(fitting) == 1 else path
