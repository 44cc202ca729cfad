"""Listening until a signal says to stop."""

import gc
import signal
import socket

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from zhtk.core.errors import ZhtkError
from zhtk.runtime.notes import note
from zhtk.server.app import Service

_MOST_CONNECTIONS = 2000
_SECONDS_TO_FINISH = 30


class _Protocol(HttpToolsProtocol):
    """httptools drops the body of a request that offers HTTP/2, as Java's client does by default.

    So such a connection goes to uvicorn's other parser, which would cost all callers a third of the speed.
    """

    def data_received(self, data: bytes) -> None:
        if self.cycle is not None or b"\r\nupgrade:" not in data.lower():
            super().data_received(data)
            return
        self.connections.discard(self)
        other = H11Protocol(self.config, self.server_state, self.app_state)
        other.connection_made(self.transport)
        self.transport.set_protocol(other)
        other.data_received(data)


def run_server(service: Service, host: str, port: int) -> None:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise ZhtkError(f"cannot listen on {host}:{port}: {error.strerror}. See --host and --port") from None
    settings = uvicorn.Config(
        service.app(),
        access_log=False,
        log_level="error",
        server_header=False,
        proxy_headers=False,
        http=_Protocol,
        ws="none",
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=_SECONDS_TO_FINISH,
    )
    server = uvicorn.Server(settings)
    # uvicorn finishes its requests at these, and then raises them again. Being told to stop is no failure.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, server.handle_exit)
    gc.set_threshold(10_000, 10, 10)  # unlike a pipe's records, requests leave cycles behind
    note(f"listening on http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
    server.run([listener])
