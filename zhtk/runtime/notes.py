"""Remarks for the user. The core never prints: a command listens, and Python callers get logging.

Each thread has listeners of its own.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Listener = TypeVar("Listener")
ProgressListener = Callable[[str, float, float | None, str], None]


def _log(message: str) -> None:
    import logging

    logging.getLogger("zhtk").info(message)


_listener: ContextVar[Callable[[str], None]] = ContextVar("listener", default=_log)
_watcher: ContextVar[ProgressListener | None] = ContextVar("watcher", default=None)


def note(message: str) -> None:
    _listener.get()(message)


def progress(activity: str, done: float = 0, total: float | None = None, detail: str = "") -> None:
    if watcher := _watcher.get():
        watcher(activity, done, total, detail)


def listening(listener: Callable[[str], None]) -> AbstractContextManager[None]:
    return _setting(_listener, listener)


def watching(watcher: ProgressListener | None) -> AbstractContextManager[None]:
    return _setting(_watcher, watcher)


@contextmanager
def _setting(variable: ContextVar[Listener], value: Listener) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
