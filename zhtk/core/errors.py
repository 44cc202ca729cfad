"""The failures that users can mend. Anything else is a bug and shows a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class ZhtkError(Exception):
    """A failed run."""

    exit_code = 1


class DataError(ZhtkError, ValueError):
    """Input that cannot be used."""


class UsageError(ZhtkError, ValueError):
    """A command line, recipe or argument that cannot work."""

    exit_code = 2


class DamagedModelError(DataError):
    """The parts of a model do not fit together."""


class DriftError(ZhtkError):
    """A finding, with a status of its own so that cron can tell it from a failure."""

    exit_code = 3


class UpstreamError(ZhtkError):
    """The `_error` line of an earlier command in the pipe."""


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    shown = [excerpt(str(name)) for name in names]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def excerpt(text: str, most: int = 40) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def unknown(what: str, name: str, known: Iterable[str]) -> UsageError:
    """The error for a name that is not in a table, with the nearest one that is."""
    from difflib import get_close_matches

    names = list(known)
    bare = {other.lstrip("-").lower(): other for other in names}  # the dashes alone would make any two options alike
    close = get_close_matches(name.lstrip("-").lower(), bare, n=1, cutoff=0.65)
    hint = f" Did you mean '{bare[close[0]]}'?" if close else ""
    return UsageError(f"unknown {what} '{excerpt(name)}'.{hint} Choose from: {listing(names, 50)}")


def plural(count: int, noun: str) -> str:
    ending = "" if count == 1 else "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def duration(seconds: float) -> str:
    """Roughly."""
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    unit, size = next(((unit, size) for unit, size in units if seconds > 1.5 * size), ("second", 1))
    return plural(max(round(seconds / size), 1), unit)


@contextmanager
def advising_on_room() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise ZhtkError(f"cannot write a temporary file: {cause}. Set TMPDIR to a folder with room") from None
