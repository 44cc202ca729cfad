"""Passes notes and progress from library code to the user.

Library code never prints. A command installs handlers that print. Without handlers, notes go to the `zhtk` logger and
progress is ignored. Each thread has its own handlers.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TypeVar

Handler = TypeVar("Handler")
ProgressHandler = Callable[[str, float, float | None, str], None]  # takes the arguments of `progress`


def _log(message: str) -> None:
    import logging

    logging.getLogger("zhtk").info(message)


_note_handler: ContextVar[Callable[[str], None]] = ContextVar("note_handler", default=_log)
_progress_handler: ContextVar[ProgressHandler | None] = ContextVar("progress_handler", default=None)


def note(message: str) -> None:
    """Tell the user something that is not an error. A command prints it on stderr."""
    _note_handler.get()(message)


def progress(activity: str, done: float = 0, total: float | None = None, detail: str = "") -> None:
    """Report that `done` out of `total` units of an activity are finished. `total` is None if it is not known."""
    if handler := _progress_handler.get():
        handler(activity, done, total, detail)


def note_handler(handler: Callable[[str], None]) -> AbstractContextManager[None]:
    """Return a context manager that sends each note to `handler`."""
    return _set_temporarily(_note_handler, handler)


def progress_handler(handler: ProgressHandler | None) -> AbstractContextManager[None]:
    """Return a context manager that sends progress to `handler`. None hides the progress."""
    return _set_temporarily(_progress_handler, handler)


@contextmanager
def _set_temporarily(variable: ContextVar[Handler], value: Handler) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)
