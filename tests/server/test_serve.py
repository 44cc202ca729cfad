"""`zhtk serve` on loopback, as its callers see it."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from helpers import ZHTK, cli, parse

import zhtk

pytestmark = pytest.mark.slow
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


@pytest.fixture(scope="module")
def server(model_file):
    with serving(model_file) as process:
        yield process


def test_it_answers_with_the_records_of_predict(server, model_file):
    model, texts = zhtk.load(model_file), [TEXT, "", "甲状腺结节癌变的表现"]
    assert ask(server, "/predict", {"text": TEXT}) == (200, {"predictions": [model.predict(TEXT)]})
    reply = ask(server, "/predict", {"texts": texts, "top": 2, "threshold": 0.7})[1]
    assert reply["predictions"] == model.predict(texts, 2, 0.7)
    record = {"id": 24442000000012345678, "问题": TEXT}
    for body in record, [record], {"records": [record]}:
        assert ask(server, "/predict", body)[1]["predictions"] == [model.predict(record)]
    explained = ask(server, "/explain", {"text": TEXT})[1]["predictions"]
    assert explained == cli(f"explain -m {model_file} --text {TEXT}").records


def test_a_client_that_offers_http_2_is_answered(server):
    as_java_sends = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAEAAEAAAAIAAAAB"}
    with connect(server) as connection:
        for _ in range(2):
            connection.request("POST", "/predict", json.dumps({"text": TEXT}), as_java_sends)
            assert json.load(connection.getresponse())["predictions"][0]["pred"] == "发票丢失"


def test_it_describes_itself(server):
    ask(server, "/predict", {"text": TEXT})
    assert ask(server, "/health")[1]["status"] == "ok"
    assert "发票丢失" in ask(server, "/info")[1]["labels"]
    assert 'zhtk_predictions_total{label="发票丢失"}' in ask(server, "/metrics")[1]
    document = ask(server, "/openapi.json")[1]
    assert set(re.findall(r"schemas/(\w+)", json.dumps(document))) == document["components"]["schemas"].keys()


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"{oops", 400, "not valid JSON"),
        (b'{"text": "\xff"}', 400, "UTF-8"),
        (b"[" * 5000, 400, "levels deep"),
        ({}, 400, "give one of"),
        ({"text": 5}, 400, "text: input should be a valid string"),
        ({"texts": ["a"], "treshold": 0.5}, 400, "treshold"),
        ({"text": "a", "threshold": 2}, 400, "threshold"),
        ({"texts": ["a"] * 1001}, 400, "at most 1000"),
        ({"id": 1}, 400, "which field is the text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_requests_get_the_cause(server, body, status, cause):
    found, reply = ask(server, "/predict", body)
    assert found == status and cause in reply["error"]


def test_an_oversized_body_is_refused_before_it_is_sent(server):
    assert ask(server, "/predict", b"", **{"Content-Length": str(1 << 30)})[0] == 413


def test_only_a_token_opens_it_to_others(server, model_file):
    assert ask(server, "/predict", {"text": TEXT}, Host="example.org")[0] == 403
    refused = cli(f"serve -m {model_file} --host 0.0.0.0")
    assert refused.status == 2 and "token" in refused.err
    with serving(model_file, "--token", "s3cret") as guarded:
        assert [ask(guarded, path)[0] for path in ("/info", "/metrics", "/health")] == [401, 401, 200]
        assert ask(guarded, "/predict", {"text": TEXT}, Authorization="Bearer s3cre")[0] == 401
        assert ask(guarded, "/predict", {"text": TEXT}, Authorization="Bearer s3cret")[0] == 200


def test_reloading_drops_no_request_and_keeps_a_good_model(model_file, questions):
    shutil.copy(model_file, "live.zhtk")
    renamed = zhtk.train([row | {"label": "新" + row["label"]} for row in questions], holdout=0)
    with serving("live.zhtk", "--log", "log.jsonl") as server, ThreadPoolExecutor(4) as pool:
        answers = []

        def call_until(label):
            while not answers or answers[-1] != label:
                answers.append(ask(server, "/predict", {"text": TEXT})[1]["predictions"][0]["pred"])

        callers = [pool.submit(call_until, "新发票丢失") for _ in range(4)]
        Path("live.zhtk").write_bytes(model_file.read_bytes()[:5000])
        wait_until(lambda: "unusable" in ask(server, "/health")[1]["model_file"])
        renamed.save("live.zhtk")
        assert [caller.result(timeout=30) for caller in callers] == [None] * 4
        assert set(answers) == {"发票丢失", "新发票丢失"}
        server.terminate()
        assert TEXT not in server.stderr.read()
    assert len(parse(Path("log.jsonl").read_text(encoding="utf-8"))) == len(answers)


SLOW = """
import time, zhtk.server.batching as batching, zhtk.__main__
answer_all = batching._answer_all
batching._answer_all = lambda batch: time.sleep(0.6) or answer_all(batch)
batching.MAX_WAITING_TEXTS = 6
zhtk.__main__.main()
"""


def test_requests_share_batches_overload_gets_503_and_sigterm_finishes(model_file):
    with serving(model_file, start=[ZHTK[0], "-c", SLOW]) as server, ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda at: ask(server, "/predict", {"text": f"{TEXT}{at}"}), range(12)))
        assert {status for status, _ in replies} == {200, 503}
        assert all(
            reply["predictions"][0]["text"] == f"{TEXT}{at}"
            for at, (status, reply) in enumerate(replies)
            if status == 200
        )
        metrics = dict(re.findall(r"zhtk_batch_texts_(count|sum) (\d+)", ask(server, "/metrics")[1]))
        assert int(metrics["count"]) < int(metrics["sum"])
        with connect(server) as connection:
            connection.request("POST", "/predict", json.dumps({"text": TEXT}))
            ask(server, "/health")
            server.send_signal(signal.SIGTERM)
            assert connection.getresponse().status == 200
        assert server.wait(20) == 0


@pytest.mark.skipif(not shutil.which("chromedriver") and not os.environ.get("CI"), reason="needs Chromium's driver")
def test_the_page_in_a_browser(server):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    quiet = (
        "--headless --disable-gpu --disable-background-networking --disable-component-update --disable-dev-shm-usage"
    )
    for flag in [*quiet.split(), "--lang=en", *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:

        def find(selector):
            return browser.find_element("css selector", selector)

        browser.get(f"http://127.0.0.1:{server.port}/")
        find("#text").send_keys(f"<b>{TEXT}\n")
        wait_until(lambda: "发票丢失" in find("#top").text)
        assert "丢" in find("#words").text and not browser.find_elements("css selector", "b")
        find("#language").click()
        assert find("h1").text == "试一试模型"
