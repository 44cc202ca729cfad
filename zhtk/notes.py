"""Remarks for the user. The core never prints: a command listens, and Python callers get logging."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


def _log(message: str) -> None:
    import logging

    logging.getLogger("zhtk").info(message)


_listeners: list[Callable[[str], None]] = [_log]


def note(message: str) -> None:
    _listeners[-1](message)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.pop()


ProgressListener = Callable[[str, float, float | None, str], None]
_watchers: list[ProgressListener] = []


def progress(activity: str, done: float = 0, total: float | None = None, detail: str = "") -> None:
    if _watchers:
        _watchers[-1](activity, done, total, detail)


@contextmanager
def watching(watcher: ProgressListener) -> Iterator[None]:
    _watchers.append(watcher)
    try:
        yield
    finally:
        _watchers.pop()
