"""Turns SIGINT (Ctrl-C) and SIGTERM into an exception, which can be delayed until a line of output is complete."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Result = TypeVar("Result")

_CLEAN_UP_SECONDS = 5  # after a signal, the process has this long before it is ended by force

_SIGNALS = signal.SIGINT, signal.SIGTERM

# Signals come to the process as a whole, and are handled by its main thread.
_received: list["SignalInterrupt"] = []
# One entry for each open `defer_signals` block: its time limit in seconds, and the signals that came during it.
_deferrals: list[tuple[float, list["SignalInterrupt"]]] = []


class SignalInterrupt(BaseException):
    """Raised in the main thread when the process gets SIGINT or SIGTERM."""

    def __init__(self, number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(number).name}")
        self.exit_code = 128 + number
        self._deadline: threading.Timer | None = None

    def exit_after(self, seconds: float) -> None:
        """End the process by force after this many seconds. The clean-up could hang on a pipe that nobody reads."""
        if self._deadline:
            self._deadline.cancel()
        self._deadline = threading.Timer(seconds, os._exit, [self.exit_code])
        self._deadline.daemon = True
        self._deadline.start()


@contextmanager
def raise_on_signals() -> Iterator[None]:
    """Make SIGINT and SIGTERM raise `SignalInterrupt` inside the `with` block."""
    for number in _SIGNALS:
        signal.signal(number, _handle_signal)
    try:
        yield
    finally:
        for number in _SIGNALS:  # the command now only has to report how it ended
            signal.signal(number, signal.SIG_IGN if _received else signal.SIG_DFL)


def received_signal() -> SignalInterrupt | None:
    """Return the exception for the first signal that the process got, or None if it got none."""
    return _received[0] if _received else None


def _handle_signal(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # a second signal must not interrupt the clean-up
    interrupt = SignalInterrupt(number)
    _received.append(interrupt)
    # Python ignores an exception that is raised inside a `__del__` method, so exit directly in that case.
    sys.unraisablehook = lambda _: os._exit(interrupt.exit_code)
    if not _deferrals:
        interrupt.exit_after(_CLEAN_UP_SECONDS)
        raise interrupt
    seconds, deferred = _deferrals[-1]
    interrupt.exit_after(seconds)
    deferred.append(interrupt)


@contextmanager
def defer_signals(seconds: float = _CLEAN_UP_SECONDS) -> Iterator[None]:
    """Delay any `SignalInterrupt` until the `with` block ends.

    If the process is still running `seconds` after the signal, it is ended by force.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _deferrals.append((seconds, []))
    try:
        yield
    finally:
        _, deferred = _deferrals.pop()
        if deferred:
            raise deferred[0]


def run_interruptibly(work: Callable[[], Result]) -> Result:
    """Return `work()`, and let Ctrl-C interrupt it even inside a long call into C.

    Python handles no signal during a call into C. So the work runs in another thread, which can be abandoned.
    """
    from concurrent.futures import Future

    from zhtk.runtime.parallel import is_worker

    if is_worker():  # on a signal, the parent process kills its workers
        return work()

    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome.result()
