"""Keeping Python's cycle collector out of bulk work, and telling when memory has run out."""

import errno
import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SIGNS = (
    "failed to map segment",
    "cannot map zero-fill",
    "annot allocate memory",
    "can't start new thread",
    "bad_alloc",
)


@contextmanager
def without_collecting() -> Iterator[None]:
    """The collector would search millions of small lists for cycles, again and again, and find none.

    The switch is the whole process's, so only the main thread touches it: many threads could keep it off for good.
    """
    is_switched = gc.isenabled() and threading.current_thread() is threading.main_thread()
    if is_switched:
        gc.disable()
    try:
        yield
    finally:
        if is_switched:
            gc.enable()


def is_for_want_of_memory(error: BaseException) -> bool:
    """Under a limit on address space, it is loading a library or starting a thread that fails first."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, MemoryError) or getattr(cause, "errno", None) == errno.ENOMEM:
            return True
        if any(sign in str(cause) for sign in _SIGNS):
            return True
        cause = cause.__cause__ or cause.__context__
    return False
