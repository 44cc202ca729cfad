"""Opens the server's port, and runs uvicorn on it."""

import gc
import signal
import socket
from functools import partial

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from zhtk.core.errors import ZhtkError
from zhtk.runtime.notes import note
from zhtk.server.app import Service
from zhtk.server.connections import KEEP_ALIVE_SECONDS, Connections, TrackedProtocol, connection_limit

_SHUTDOWN_SECONDS = 30  # how long unfinished requests get after a signal to stop


def run_server(service: Service, host: str, port: int) -> None:
    """Serve requests on this host and port until the process gets SIGINT or SIGTERM."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise ZhtkError(f"cannot listen on {host}:{port}: {error.strerror}. See --host and --port") from None
    server = uvicorn.Server(_uvicorn_config(service))
    # On these signals, uvicorn finishes its requests and then raises the signal again. With this handler still in
    # place, the process then exits normally.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, server.handle_exit)
    # Requests leave reference cycles behind, so the garbage collector must run regularly.
    gc.set_threshold(10_000, 10, 10)
    url_host = f"[{host}]" if ":" in host else host
    note(f"listening on http://{url_host}:{listener.getsockname()[1]}/")
    server.run([listener])


def _uvicorn_config(service: Service) -> uvicorn.Config:
    limit = connection_limit()
    connections = Connections(limit)
    # httptools is quicker than h11, but drops the body of a request that offers HTTP/2, as Java's client does.
    protocol = partial(TrackedProtocol, connections, H11Protocol)
    return uvicorn.Config(
        connections.with_timeouts(service.app()),
        access_log=False,
        log_level="error",
        server_header=False,
        proxy_headers=False,
        http=protocol,  # type: ignore[arg-type]
        ws="none",
        limit_concurrency=limit + limit // 10,  # reached only when every connection waits for the model; gives a 503
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
