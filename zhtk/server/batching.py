"""Requests that arrive while the model works share its next batch."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from zhtk.analysis.explain import Explainer
from zhtk.models.model import Model
from zhtk.server.requests import Job

MAX_WAITING_TEXTS = 20_000
MAX_WAITING_BYTES = 32 << 20
_MOST_WAITING_SECONDS = 30
_TEXTS_AT_ONCE = 2000


class OverloadError(Exception):
    pass


class _Waiting(NamedTuple):
    job: Job
    model: Model  # the one whose columns the records were read by
    size: int
    since: float
    done: "asyncio.Future[None]"


class Batcher:
    """Nothing waits for a batch to fill, so a lone request is answered at once."""

    def __init__(self, on_batch: Callable[[int], None]) -> None:
        self._queue: deque[_Waiting] = deque()
        self._texts = self._bytes = 0
        self._thread = ThreadPoolExecutor(1)  # the event loop stays free to refuse, and to answer /health
        self._task: asyncio.Task[None] | None = None
        self._on_batch = on_batch

    async def answer(self, job: Job, model: Model, size: int) -> None:
        """Add the predictions to the job's records."""
        loop = asyncio.get_running_loop()
        is_stuck = self._queue and loop.time() - self._queue[0].since > _MOST_WAITING_SECONDS
        if is_stuck or self._texts + len(job.records) > MAX_WAITING_TEXTS or self._bytes + size > MAX_WAITING_BYTES:
            raise OverloadError
        self._queue.append(waiting := _Waiting(job, model, size, loop.time(), loop.create_future()))
        self._texts, self._bytes = self._texts + len(job.records), self._bytes + size
        if self._task is None or self._task.done():
            self._task = loop.create_task(self._work())
        await waiting.done

    async def _work(self) -> None:
        while self._queue:
            batch, texts = [], 0
            while self._queue and texts < _TEXTS_AT_ONCE:
                batch.append(self._queue.popleft())
                texts += len(batch[-1].job.records)
            self._on_batch(texts)
            failures = await asyncio.get_running_loop().run_in_executor(self._thread, _answer_all, batch)
            self._texts, self._bytes = self._texts - texts, self._bytes - sum(waiting.size for waiting in batch)
            for at, waiting in enumerate(batch):
                if waiting.done.cancelled():
                    continue
                if at in failures:
                    waiting.done.set_exception(failures[at])
                else:
                    waiting.done.set_result(None)


def _answer_all(batch: list[_Waiting]) -> dict[int, Exception]:
    alike = defaultdict(list)
    for at, (job, model, *_) in enumerate(batch):
        # A user's own vectors go alone: what is wrong with them must not fail another's request.
        fields = frozenset().union(*job.records) if model.starts_from_text else at
        alike[id(model), job.top, job.threshold, job.explains, fields].append(at)
    failures: dict[int, Exception] = {}
    for places in alike.values():
        job, model, *_ = batch[places[0]]
        records = [record for at in places for record in batch[at].job.records]
        try:
            if job.explains:
                Explainer(model).add_explanations(records, top=job.top, threshold=job.threshold)
            else:
                model.add_predictions(records, job.top, job.threshold)
        except Exception as error:
            failures |= dict.fromkeys(places, error)
    return failures
