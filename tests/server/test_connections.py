"""Clients that send nothing, or send slowly, must not shut others out."""

import json
import socket
import sys
import time
from contextlib import ExitStack

import pytest
from helpers import ZHTK
from serving import TEXT, ask, connect, serving

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform == "win32", reason="sets ulimit -n")]

# The model takes longer over a text with "slow" than any client is given.
FEW_FILES = """
import resource, time, zhtk.server.connections as connections
resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
connections.HEADER_SECONDS = connections.BODY_SECONDS = connections.KEEP_ALIVE_SECONDS = 0.5
import zhtk.server.batching as batching, zhtk.__main__
answer_all = batching._answer_all
def answer_slowly(batch):
    if "slow" in batch[0].job.records[0]["text"]:
        time.sleep(1.5)
    return answer_all(batch)
batching._answer_all = answer_slowly
zhtk.__main__.main()
"""
HALF_A_HEADER = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nX-Padding: "
HALF_A_BODY = b"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 5000\r\n\r\n{"
A_REQUEST = b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"


@pytest.fixture(scope="module")
def server(model_file):
    with serving(model_file, start=[ZHTK[0], "-c", FEW_FILES]) as process:
        yield process


def open_socket(server, first_bytes):
    client = socket.create_connection(("127.0.0.1", server.port), timeout=10)
    client.sendall(first_bytes)
    return client


@pytest.mark.parametrize("first_bytes", [b"", HALF_A_HEADER, HALF_A_BODY], ids=["nothing", "header", "body"])
def test_more_idle_clients_than_open_files_shut_nobody_out(server, first_bytes):
    with ExitStack() as stack:
        for _ in range(160):
            stack.enter_context(open_socket(server, first_bytes))
        assert ask(server, "/predict", {"text": TEXT})[0] == 200


def test_a_silent_client_is_disconnected(server):
    with open_socket(server, b"") as client:
        assert client.recv(1) == b""


@pytest.mark.parametrize(
    "first_bytes", [HALF_A_HEADER, HALF_A_BODY, A_REQUEST + HALF_A_HEADER], ids=["header", "body", "second request"]
)
def test_a_client_that_sends_a_byte_at_a_time_is_disconnected(server, first_bytes):
    with open_socket(server, first_bytes) as client, pytest.raises(ConnectionError):
        for _ in range(100):
            client.sendall(b"a")
            time.sleep(0.1)


def test_a_client_that_waits_for_the_model_is_kept(server):
    with connect(server) as connection, ExitStack() as stack:
        connection.request("POST", "/predict", json.dumps({"text": "slow"}))
        ask(server, "/health")
        for _ in range(160):
            stack.enter_context(open_socket(server, b""))
        assert connection.getresponse().status == 200
