"""Running independent tasks on this machine's cores or on a Dask cluster. Either gets the shared data once."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from zhtk.core.errors import ZhtkError
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.parallel import as_worker, cores, run_in_worker, worker_pool

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 30
_MOST_SENDINGS = 5


class Lost(NamedTuple):
    """In place of the result of a task whose process died."""

    cause: str


@dataclass
class _Bound:
    work: Callable[[Any, Any], Any]
    shared: Any
    slot: int
    threads: int

    def __call__(self, task: Any) -> Any:
        with as_worker(self.slot, self.threads):
            return self.work(self.shared, task)


def run_tasks(
    work: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], jobs: int, scheduler: str | None
) -> Generator[tuple[Task, Result | Lost], None, None]:
    """Each task with its result, as they finish."""
    if tasks:
        yield from _on_cluster(work, shared, tasks, scheduler) if scheduler else _here(work, shared, tasks, jobs)


def _here(work: Any, shared: Any, tasks: Sequence[Any], jobs: int) -> Generator[tuple[Any, Any], None, None]:
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
    from multiprocessing import active_children

    jobs = min(jobs, len(tasks))
    waiting = deque(tasks)
    running: dict[Future[Any], tuple[int, Any]] = {}
    # A pool for each process, so that one which dies takes only its own task along.
    pools: dict[int, Any] = {}

    def start(slot: int) -> None:
        if waiting:
            if slot not in pools:
                pools[slot] = worker_pool(_Bound(work, shared, slot, max(cores() // jobs, 1)), 1)
            task = waiting.popleft()
            running[pools[slot].submit(run_in_worker, task)] = slot, task

    earlier = set(active_children())
    try:
        for slot in range(jobs):
            start(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, task = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    result = Lost("its process was killed, perhaps for lack of memory")
                    pools.pop(slot).shutdown()
                start(slot)
                yield task, result
    finally:
        if running:
            for process in set(active_children()) - earlier:
                process.kill()
        for pool in pools.values():
            pool.shutdown()


def _on_worker(work: Any, boxed: Any, task: Any) -> Any:
    from distributed import get_worker

    shared, addresses = boxed.shared
    return _Bound(work, shared, slot_on_host(get_worker().address, addresses), 1)(task.shared)


def slot_on_host(address: str, addresses: list[str]) -> int:
    """A worker's place among those of its machine, which decides its GPU."""
    host = address.rpartition(":")[0]
    return sorted({address, *(other for other in addresses if other.rpartition(":")[0] == host)}).index(address)


class _Box:
    """Dask looks inside lists, tuples and data classes for tasks of its own."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared


def _on_cluster(work: Any, shared: Any, tasks: Sequence[Any], address: str) -> Generator[tuple[Any, Any], None, None]:
    distributed = import_extra("distributed", "cluster")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it would log a traceback for each lost connection
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ZhtkError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    waiting = dict(enumerate(tasks))
    with client:
        # The shared data dies with the last worker that holds it, and is then sent to those that come later.
        for _ in range(_MOST_SENDINGS):
            try:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                boxed = client.scatter(_Box((shared, list(client.nthreads()))), broadcast=True, hash=False)
                futures = {client.submit(_on_worker, work, boxed, _Box(waiting[at]), pure=False): at for at in waiting}
                for future in distributed.as_completed(futures, loop=client.loop):
                    result = _result(future, distributed)
                    yield waiting.pop(futures[future]), result
                return
            except distributed.CancelledError:
                if _is_gone(client):
                    break
            except Exception as error:  # Dask has no one class for a lost connection
                if _is_gone(client) or isinstance(error, distributed.comm.CommClosedError | ConnectionError):
                    break
                if isinstance(error, TimeoutError):
                    raise ZhtkError(
                        f"the scheduler at {address} has no workers left, or never had any. "
                        f"Start one with 'dask worker {address}', and run again to resume"
                    ) from None
                if isinstance(error, ImportError):
                    raise ZhtkError(f"a worker failed: {error}. Each needs this zhtk, with the same extras") from None
                raise
        else:
            raise ZhtkError("the cluster's workers keep dying, perhaps for lack of memory. Run again to resume")
    raise ZhtkError(f"lost the connection to the scheduler at {address}. Run again to resume")


def _result(future: Any, distributed: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return Lost("it killed every worker that tried it, perhaps for lack of memory")


def _is_gone(client: Any) -> bool:
    return bool(client.status != "running" or client.scheduler_comm is None or client.scheduler_comm.closed())
