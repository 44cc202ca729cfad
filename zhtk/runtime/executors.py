"""Runs independent tasks in parallel, on this machine's cores or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from zhtk.core.errors import ZhtkError
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.parallel import as_worker, run_in_worker, usable_cores, worker_pool

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10  # how long to wait for Dask's scheduler to answer
_WORKER_SECONDS = 30  # how long to wait for the cluster to have a worker
_MAX_SEND_ATTEMPTS = 5  # how many times the shared data is sent to the cluster before the run fails


class LostTask(NamedTuple):
    """Replaces the result of a task whose process died."""

    cause: str


@dataclass
class _WorkerFunction:
    """Calls `work(shared, task)` for each task, with one worker's slot and number of threads."""

    work: Callable[[Any, Any], Any]
    shared: Any
    slot: int
    threads: int

    def __call__(self, task: Any) -> Any:
        with as_worker(self.slot, self.threads):
            return self.work(self.shared, task)


def run_tasks(
    work: Callable[[Shared, Task], Result], shared: Shared, tasks: Sequence[Task], jobs: int, scheduler: str | None
) -> Generator[tuple[Task, Result | LostTask], None, None]:
    """Call `work(shared, task)` for each task, and yield (task, result) pairs as they finish.

    The tasks run in `jobs` processes, or on a Dask cluster if `scheduler` gives its address. Each worker gets
    `shared` only once.
    """
    if not tasks:
        return
    if scheduler:
        yield from _run_on_cluster(work, shared, tasks, scheduler)
    else:
        yield from _run_locally(work, shared, tasks, jobs)


def _run_locally(work: Any, shared: Any, tasks: Sequence[Any], jobs: int) -> Generator[tuple[Any, Any], None, None]:
    """Run the tasks in `jobs` processes. If the caller stops early, the processes are killed."""
    from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
    from multiprocessing import active_children

    jobs = min(jobs, len(tasks))
    waiting = deque(tasks)
    running: dict[Future[Any], tuple[int, Any]] = {}
    # Each process has its own pool, because a process that dies fails every task in its pool.
    pools: dict[int, Any] = {}

    def start_next_task(slot: int) -> None:
        if waiting:
            if slot not in pools:
                function = _WorkerFunction(work, shared, slot=slot, threads=max(usable_cores() // jobs, 1))
                pools[slot] = worker_pool(function, 1)
            task = waiting.popleft()
            running[pools[slot].submit(run_in_worker, task)] = slot, task

    earlier_children = set(active_children())
    try:
        for slot in range(jobs):
            start_next_task(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                slot, task = running.pop(future)
                try:
                    result = future.result()
                except BrokenExecutor:
                    result = LostTask("its process was killed, perhaps for lack of memory")
                    pools.pop(slot).shutdown()
                start_next_task(slot)
                yield task, result
    finally:
        if running:
            for process in set(active_children()) - earlier_children:
                process.kill()
        for pool in pools.values():
            pool.shutdown()


def _run_on_dask_worker(work: Any, boxed: Any, task: Any) -> Any:
    """Run one task on a Dask worker. `boxed` holds the shared data and the addresses of all the workers."""
    from distributed import get_worker

    shared, addresses = boxed.content
    slot = slot_on_host(get_worker().address, addresses)
    return _WorkerFunction(work, shared, slot=slot, threads=1)(task.content)


def slot_on_host(address: str, addresses: list[str]) -> int:
    """Return a worker's index among the workers on the same machine. The index decides which GPU it uses."""
    host = address.rpartition(":")[0]
    on_same_host = {other for other in addresses if other.rpartition(":")[0] == host}
    return sorted(on_same_host | {address}).index(address)


class _Box:
    """Hides a value from Dask, which would otherwise search lists, tuples and dataclasses for its own tasks."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _run_on_cluster(
    work: Any, shared: Any, tasks: Sequence[Any], address: str
) -> Generator[tuple[Any, Any], None, None]:
    """Run the tasks on the Dask cluster whose scheduler is at `address`."""
    distributed = import_extra("distributed", "cluster")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # it would log a traceback for each lost connection
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ZhtkError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    waiting = dict(enumerate(tasks))
    with client:
        # The shared data is lost if every worker that has a copy dies. The data is then sent again, to the new workers.
        for _ in range(_MAX_SEND_ATTEMPTS):
            try:
                client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                boxed = client.scatter(_Box((shared, list(client.nthreads()))), broadcast=True, hash=False)
                futures = {
                    client.submit(_run_on_dask_worker, work, boxed, _Box(waiting[index]), pure=False): index
                    for index in waiting
                }
                for future in distributed.as_completed(futures, loop=client.loop):
                    result = _result_or_lost(future, distributed)
                    yield waiting.pop(futures[future]), result
                return
            except distributed.CancelledError:
                if _is_disconnected(client):
                    break
            except Exception as error:  # Dask has no single exception class for a lost connection
                if _is_disconnected(client) or isinstance(error, distributed.comm.CommClosedError | ConnectionError):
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


def _result_or_lost(future: Any, distributed: Any) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker:
        return LostTask("it killed every worker that tried it, perhaps for lack of memory")


def _is_disconnected(client: Any) -> bool:
    return bool(client.status != "running" or client.scheduler_comm is None or client.scheduler_comm.closed())
