"""SIGINT and SIGTERM as an exception that never cuts a line of output in two."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

_SECONDS_TO_CLEAN_UP = 5

_SIGNALS = signal.SIGINT, signal.SIGTERM

# Signals come to the process as a whole, and are handled by its main thread.
_received: list["Signalled"] = []
_put_off: list[tuple[float, list["Signalled"]]] = []


class Signalled(BaseException):
    def __init__(self, number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(number).name}")
        self.exit_code = 128 + number
        self._deadline: threading.Timer | None = None

    def allow(self, seconds: float) -> None:
        """Exit after this long, whatever happens: the clean-up may write to a pipe that nobody reads."""
        if self._deadline:
            self._deadline.cancel()
        self._deadline = threading.Timer(seconds, os._exit, [self.exit_code])
        self._deadline.daemon = True
        self._deadline.start()


@contextmanager
def raise_on_signals() -> Iterator[None]:
    for number in _SIGNALS:
        signal.signal(number, _handle)
    try:
        yield
    finally:
        for number in _SIGNALS:  # all that is left is to say how it ended
            signal.signal(number, signal.SIG_IGN if _received else signal.SIG_DFL)


def received_signal() -> Signalled | None:
    return _received[0] if _received else None


def _handle(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second one must not cut the clean-up short
    signalled = Signalled(number)
    _received.append(signalled)
    sys.unraisablehook = lambda _: os._exit(signalled.exit_code)  # raised in a finaliser, it would stop nothing
    signalled.allow(_put_off[-1][0] if _put_off else _SECONDS_TO_CLEAN_UP)
    if not _put_off:
        raise signalled
    _put_off[-1][1].append(signalled)


@contextmanager
def uninterrupted(seconds: float = _SECONDS_TO_CLEAN_UP) -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _put_off.append((seconds, []))
    try:
        yield
    finally:
        if arrived := _put_off.pop()[1]:
            raise arrived[0]


def interruptibly(work: Callable[[], Result]) -> Result:
    """Python handles no signal while a library computes in C, so that goes to a thread that can be abandoned."""
    from concurrent.futures import Future

    from zhtk.runtime.parallel import is_worker

    if is_worker():  # its parent kills it
        return work()

    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
