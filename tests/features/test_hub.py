"""Checkpoints and word vectors from a hub that answers, hangs, or is not needed. The hub is a mock on loopback."""

import hashlib
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants

import zhtk
from zhtk.features import hub
from zhtk.features.encoders import sentences

ROWS = [{"text": f"{name}怎么{end}", "label": name} for end in "办理开缴" for name in ("发票", "社保")]


class Mirror(BaseHTTPRequestHandler):
    """Serves the folder `served` as every model, and says of each file that Xet has it, as the real hub does."""

    def do_HEAD(self):
        self.server.requests.append(self.path)
        if self.server.hangs:
            self.server.ended.wait()
            return b""
        path = self.server.folder / self.path.partition("/resolve/main/")[2]
        content = path.read_bytes() if path.is_file() else b""
        headers = {"X-Repo-Commit": "a" * 40, "Content-Length": len(content)}
        if content:
            headers["ETag"] = headers["X-Xet-Hash"] = hashlib.sha256(content).hexdigest()
            headers["X-Xet-Refresh-Route"] = f"{constants.ENDPOINT}/xet-token"
        elif self.server.explains:
            headers["X-Error-Code"] = "EntryNotFound"
        self.send_response(200 if content else 404)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.requests, server.hangs, server.ended, server.folder = [], False, threading.Event(), tmp_path / "served"
        server.explains = True
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", address + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
        monkeypatch.delenv("HF_HUB_DISABLE_XET", raising=False)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(hub, "_failures", {})
        sentences._fetch.cache_clear()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.ended.set()
        server.shutdown()


def train(kind):
    settings = {"vectors" if kind == "wordvec" else "checkpoint": "team/model"}
    return zhtk.train(ROWS, kind, settings=settings | ({"epochs": 1} if kind.endswith("bert") else {}), holdout=0)


@pytest.mark.parametrize("kind", ["wordvec", "semantic", "bert", "chinesebert"])
def test_a_hub_that_hangs_is_given_up_on(mirror, monkeypatch, kind):
    monkeypatch.setattr(hub, "_SECONDS_TO_ANSWER", 0.3)
    mirror.hangs = True
    with pytest.raises(zhtk.DataError, match=r"did not answer.*HF_ENDPOINT.*(folder|FOLDER)"):
        train(kind)
    monkeypatch.setattr(hub, "_SECONDS_TO_ANSWER", 30)
    started = time.monotonic()
    with pytest.raises(zhtk.DataError, match="HF_ENDPOINT"):
        train(kind)
    assert time.monotonic() - started < 5  # the next fold or grid cell does not wait again


@pytest.mark.parametrize(("kind", "layout"), [("semantic", "bert"), ("bert", "ernie"), ("chinesebert", "chinesebert")])
def test_a_checkpoint_comes_from_the_mirror_once_and_then_from_the_cache(mirror, checkpoints, kind, layout):
    shutil.copytree(checkpoints[layout], mirror.folder)
    first = train(kind).predict("发票")
    assert not any("xet" in path for path in mirror.requests)
    mirror.requests, mirror.hangs = [], True
    sentences._fetch.cache_clear()
    assert train(kind).predict("发票") == first and not mirror.requests


def test_a_mirror_may_answer_a_bare_404(mirror, checkpoints):
    shutil.copytree(checkpoints["bert"], mirror.folder)
    mirror.explains = False
    assert train("semantic").predict("发票")["pred"] == "发票"


def test_a_cache_that_another_program_filled_is_enough(mirror, monkeypatch, checkpoints):
    monkeypatch.setattr(hub, "_SECONDS_TO_ANSWER", 0.3)
    shutil.copytree(checkpoints["bert"], "hub/models--team--model/snapshots/abc")
    Path("hub/models--team--model/refs").mkdir()
    Path("hub/models--team--model/refs/main").write_text("abc")
    mirror.hangs = True
    train("bert")
    assert not mirror.requests
    assert train("semantic").predict("发票")["pred"] == "发票"


def test_a_wrong_name_is_not_blamed_on_the_network(mirror):
    with pytest.raises(zhtk.DataError, match=r"no such model.*Check the name"):
        train("bert")
