"""An ordered, streaming map that moves to worker processes once the input proves large."""

import os
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from zhtk.core.errors import ZhtkError

if TYPE_CHECKING:
    from concurrent.futures import Executor

Item = TypeVar("Item")
Result = TypeVar("Result")

# A forked worker inherits the loaded dictionary or model. Elsewhere forking is unsafe or absent.
START_METHOD = os.environ.get("ZHTK_START_METHOD", "fork" if sys.platform == "linux" else "spawn")
_WORTH_A_POOL = 0.01 if START_METHOD == "fork" else 0.5
_SMALL_ITEM_SECONDS = 0.001
_FIRST_WINDOW, _LONGEST_WINDOW = 0.1, 2.0  # seconds
_FULL_LOAD = 0.93
_KILLED = "a worker process was killed, perhaps for lack of memory"
_MOST_ON_WINDOWS = 61  # a pool refuses more

_task: Callable[[Any], Any] | None = None


class _Place(threading.local):
    """Where this thread stands among workers that run side by side."""

    slot: int | None = None
    threads = 1


place = _Place()


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def ordered_map(
    task: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[Result, None, None]:
    """`map`, on `jobs` processes. A result is yielded without waiting for later items to arrive.

    Without `jobs` it takes all cores, but in a pipe only if this command is what the others wait for.
    """
    load = _Load() if not jobs and _is_in_pipe() else None
    remaining, jobs = iter(items), jobs or cores()
    busy = 0.0
    for position, item in enumerate(remaining):
        if jobs > 1 and busy > _WORTH_A_POOL and (not load or load.fills_a_core()):
            yield from _pooled(task, item, remaining, jobs)
            return
        started = time.perf_counter()
        result = task(item)
        seconds = time.perf_counter() - started
        # The first item pays for loading, and small ones are cheaper here than through a pool.
        if position and seconds > _SMALL_ITEM_SECONDS:
            busy += seconds
        yield result


def _is_in_pipe() -> bool:
    with suppress(OSError):
        return any(stat.S_ISFIFO(os.fstat(descriptor).st_mode) for descriptor in (0, 1))
    return False


class _Load:
    """A command that waits, for its neighbours in a pipe or for a core, gains nothing from more processes."""

    def __init__(self) -> None:
        self._since, self._window = (time.perf_counter(), time.process_time()), _FIRST_WINDOW

    def fills_a_core(self) -> bool:
        passed, used = time.perf_counter() - self._since[0], time.process_time() - self._since[1]
        if passed < self._window:
            return False
        # Longer each time, so that a chance burst does not count.
        self._since, self._window = (time.perf_counter(), time.process_time()), min(2 * self._window, _LONGEST_WINDOW)
        return used > _FULL_LOAD * passed


def _pooled(task: Callable[[Item], Result], first: Item, rest: Iterator[Item], jobs: int) -> Iterator[Result]:
    from concurrent.futures import BrokenExecutor, Future
    from queue import Queue

    pool = worker_pool(task, jobs)
    pending: Queue[Future[Result] | Exception | None] = Queue(maxsize=3 * jobs)

    def feed() -> None:
        try:
            for item in rest:
                pending.put(pool.submit(run_in_worker, item))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    try:
        # The first submission forks, so it comes before the feeding thread exists.
        pending.put(pool.submit(run_in_worker, first))
        threading.Thread(target=copy_context().run, args=[feed], daemon=True).start()
        while (entry := pending.get()) is not None:
            if isinstance(entry, Exception):
                raise entry
            yield entry.result()
    except BrokenExecutor:
        raise ZhtkError(f"{_KILLED}. Try --jobs 1") from None
    finally:
        pool.shutdown(cancel_futures=True)


def meanwhile(task: Callable[[], Result], is_worth_a_process: bool) -> Callable[[], Result]:
    """Start the task on a spare core, if there is one. What is returned gives its result, or else does it then."""
    if not is_worth_a_process or spare_processes() < 2:
        return cache(task)
    from concurrent.futures import BrokenExecutor

    pool = worker_pool(lambda _: task(), 1)
    future = pool.submit(run_in_worker, None)
    pool.shutdown(wait=False)

    def result() -> Any:
        try:
            return future.result()
        except BrokenExecutor:
            raise ZhtkError(_KILLED) from None

    return result


def worker_pool(task: Callable[[Any], Any], processes: int) -> "Executor":
    """Processes that get `task` once. Submit `run_in_worker` with each item."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    processes = min(processes, _MOST_ON_WINDOWS) if sys.platform == "win32" else processes
    return ProcessPoolExecutor(processes, get_context(START_METHOD), _start_worker, (task,))


def _start_worker(task: Callable[[Any], Any]) -> None:
    global _task
    _task = task
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_follow_parent, daemon=True).start()


def _follow_parent() -> None:
    """An orphan would hold the pipe open and hang the next command."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def run_in_worker(item: Any) -> Any:
    assert _task
    return _task(item)


def thread_map(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`map` on all cores, for NumPy and numba work that lets go of the interpreter lock."""
    if len(items) < 2 or threads() < 2:
        return list(map(task, items))
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads())
    try:
        futures = [pool.submit(copy_context().run, task, item) for item in items]  # with the caller's listeners
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def threads() -> int:
    """A worker has one core to itself."""
    return 1 if is_worker() else min(cores(), 8)


def spare_processes() -> int:
    """For a library call, which may only fork: a spawned process would run the caller's script again."""
    if START_METHOD != "fork" or is_worker() or threading.current_thread() is not threading.main_thread():
        return 1
    from multiprocessing import current_process

    has_company = any(not thread.daemon for thread in threading.enumerate() if thread is not threading.main_thread())
    return 1 if has_company or current_process().daemon else min(cores(), 8)


def is_worker() -> bool:
    return _task is not None or place.slot is not None


@contextmanager
def as_worker(slot: int, thread_count: int) -> Iterator[None]:
    """Keep libraries to one thread. Networks may use `thread_count`, and the GPU of their slot."""
    from threadpoolctl import threadpool_limits

    place.slot, place.threads = slot, thread_count
    try:
        with threadpool_limits(1):
            yield
    finally:
        place.slot = None
