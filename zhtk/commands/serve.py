import os
from contextlib import ExitStack
from typing import Annotated

from typer import Option

from zhtk.commands.shared.definition import command
from zhtk.commands.shared.options import Device, ModelFile, Threshold
from zhtk.core.errors import UsageError
from zhtk.io.files.atomic import check_writable
from zhtk.runtime.lazy import import_extra


@command('zhtk serve -m tickets.zhtk\ncurl localhost:8000/predict -d \'{"text": "发票丢了怎么办", "top": 3}\'')
def serve(
    *,
    model_path: ModelFile = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="any but this machine's own needs a token")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any free one")] = 8000,
    token: Annotated[
        str | None, Option(metavar="TEXT", help="what callers must send; safer in the variable ZHTK_TOKEN")
    ] = None,
    threshold: Threshold = None,
    log: Annotated[
        str | None, Option(metavar="FILE", help="append each answered record, masked, for zhtk drift")
    ] = None,
    device: Device = "auto",
) -> None:
    """Answer POST /predict and /explain with the records that those commands write. / is a page to try the model,
    and /openapi.json describes the rest. A replaced model file is taken up without dropping a request."""
    for module in "starlette", "uvicorn", "prometheus_client":
        import_extra(module, "serve")
    from zhtk.server.app import Service, is_loopback
    from zhtk.server.running import run_server
    from zhtk.server.served import ServedModel

    token = (token or os.environ.get("ZHTK_TOKEN", "")).strip()
    if not model_path:
        raise UsageError("give the model file with -m, as in: -m linear.zhtk")
    if not token and not is_loopback(host):
        raise UsageError(f"other machines can reach '{host}', so it needs a token. Set ZHTK_TOKEN, or give --token")
    if not (token.isascii() and token.isprintable()):
        raise UsageError("a token must be ASCII, as HTTP headers are")
    served = ServedModel(model_path, device)
    with ExitStack() as files:
        if log:
            check_writable(log)
        file = files.enter_context(open(log, "ab", 0, opener=_for_the_owner)) if log else None
        run_server(Service(served, token or None, threshold, file), host, port)


def _for_the_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
