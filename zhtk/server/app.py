"""The routes, and who may use them."""

import asyncio
import hmac
import ipaddress
import time
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from zhtk.core.errors import ZhtkError
from zhtk.io.formats.jsonl import dumps
from zhtk.runtime.notes import listening, note
from zhtk.server.batching import Batcher, OverloadError
from zhtk.server.bodies import as_utf8
from zhtk.server.connections import BODY_SECONDS
from zhtk.server.log import write_log
from zhtk.server.metrics import Metrics
from zhtk.server.requests import MAX_BODY_BYTES, openapi_document, parse_job, withdraw_garbled_answers
from zhtk.server.served import ServedModel

_POLL_SECONDS = 0.25
_MAX_ARRIVING_BYTES = 64 << 20  # of all the bodies that are still being sent
_JSON = "application/json; charset=utf-8"  # PowerShell 5 reads a reply as Latin-1 unless it is told
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; frame-ancestors 'none'"
}

Endpoint = Callable[[Request], Awaitable[Response]]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


@dataclass
class Service:
    served: ServedModel
    token: str | None = None
    threshold: float | None = None
    log: BinaryIO | None = None  # for the answered records, masked

    def __post_init__(self) -> None:
        self._metrics = Metrics()
        self._batcher = Batcher(self._metrics.batches.observe)
        self._arriving_bytes = 0

    def app(self) -> Starlette:
        page, document = files("zhtk.server").joinpath("page.html").read_bytes(), openapi_document(bool(self.token))
        routes = [
            Route("/predict", self._classify, methods=["POST"]),
            Route("/explain", self._classify, methods=["POST"]),
            Route("/health", self._open(lambda: _json(self._health()))),
            Route("/openapi.json", self._open(lambda: Response(document, media_type=_JSON))),
            Route("/", self._open(lambda: Response(page, 200, _PAGE_HEADERS, "text/html"))),
            Route("/info", self._guarded(lambda: _json(self.served.current.about))),
            Route("/metrics", self._guarded(self._exposition)),
        ]
        return Starlette(routes=routes, exception_handlers={HTTPException: _refusal}, lifespan=self._lifespan)

    def _open(self, respond: Callable[[], Response]) -> Endpoint:
        async def endpoint(_: Request) -> Response:
            return respond()

        return endpoint

    def _guarded(self, respond: Callable[[], Response]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            self._check_access(request)
            return respond()

        return endpoint

    def _check_access(self, request: Request) -> None:
        if self.token:
            scheme, _, given = request.headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), self.token.encode()):
                raise HTTPException(
                    401, "send the token, as: Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"}
                )
            return
        # A web page can point a name of its own at 127.0.0.1, and so reach this server from a browser.
        with suppress(ValueError):
            if is_loopback(urlsplit(f"//{request.headers.get('host', 'localhost')}").hostname or ""):
                return
        raise HTTPException(403, "without a token, this server answers only to the name localhost")

    def _health(self) -> dict[str, Any]:
        return {"status": "ok", "model_file": "unusable: the earlier model serves" if self.served.problem else "ok"}

    def _exposition(self) -> Response:
        return Response(generate_latest(self._metrics.registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _classify(self, request: Request) -> Response:
        started = time.perf_counter()
        try:
            self._check_access(request)
            body = as_utf8(await self._body(request), request.headers)
            response = await self._answer(body, request.scope["path"] == "/explain")
        except HTTPException as error:
            response = _refusal(request, error)
        except ZhtkError as error:
            response = _json({"error": str(error)}, 400)
        except OverloadError:
            response = _json({"error": "too many texts are waiting. Try again"}, 503, {"Retry-After": "1"})
        except Exception as error:  # its message may quote the text, so only its place is logged
            note(f"a request failed with {type(error).__name__}:\n{''.join(traceback.format_tb(error.__traceback__))}")
            response = _json({"error": "internal error"}, 500)
        self._metrics.requests.labels(response.status_code).inc()
        self._metrics.seconds.observe(time.perf_counter() - started)
        return response

    async def _answer(self, body: bytes, explains: bool) -> Response:
        model = self.served.current.model
        with listening(lambda _: None):  # notes would quote what callers send
            job = parse_job(body, model, explains, self.threshold)
        await self._batcher.answer(job, model, len(body))
        withdraw_garbled_answers(job)
        self._metrics.count(job.records)
        if self.log and job.records:
            await asyncio.to_thread(write_log, self.log, job.records)
        return _json({"predictions": job.records})

    async def _body(self, request: Request) -> bytes:
        too_large = HTTPException(413, f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise too_large
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for piece in request.stream():
                    body += piece
                    self._arriving_bytes += len(piece)
                    if len(body) > MAX_BODY_BYTES:
                        raise too_large
                    if self._arriving_bytes > _MAX_ARRIVING_BYTES:
                        raise OverloadError
        except (TimeoutError, ClientDisconnect):
            message = f"the body did not arrive within {BODY_SECONDS} seconds"
            raise HTTPException(408, message, {"Connection": "close"}) from None
        finally:
            self._arriving_bytes -= len(body)
        return bytes(body)

    @asynccontextmanager
    async def _lifespan(self, _: Starlette) -> AsyncIterator[None]:
        watcher = asyncio.create_task(self._watch())
        yield
        watcher.cancel()

    async def _watch(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if await asyncio.to_thread(self.served.refresh):
                problem, digest = self.served.problem, self.served.current.about["sha256"][:12]
                self._metrics.reloads.labels("refused" if problem else "taken").inc()
                note(f"still serving {digest}: {problem}" if problem else f"took up the new model file, {digest}")


def _json(content: Any, status: int = 200, headers: Any = None) -> Response:
    return Response(dumps(content), status, headers, _JSON)


def _refusal(_: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    return _json({"error": error.detail}, error.status_code, error.headers)
