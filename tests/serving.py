"""Starting `zhtk serve` on loopback, and calling it."""

import http.client
import json
import re
import subprocess
import time
from contextlib import closing, contextmanager

from helpers import ZHTK

TEXT = "增值税发票丢了怎么办"


@contextmanager
def serving(model, *options, start=ZHTK):
    command = [*start, "serve", "-m", str(model), "--port", "0", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            process.port = int(re.search(r":(\d+)/", process.stderr.readline())[1])
            yield process
        finally:
            process.kill()


def connect(server):
    return closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=30))


def ask(server, path, body=None, **headers):
    with connect(server) as connection:
        content = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        connection.request("GET" if body is None else "POST", path, content, headers)
        response = connection.getresponse()
        content = response.read().decode()
        return response.status, json.loads(content) if "json" in response.getheader("content-type") else content


def wait_until(is_so):
    deadline = time.monotonic() + 20
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)
