import json
import os
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

import zhtk
from zhtk.models import CHECKPOINTS

ROOT = Path(__file__).parent.parent
QUESTIONS = ROOT / "examples" / "questions.jsonl"
ZHTK = [sys.executable, "-m", "zhtk"]

needs_parser = pytest.mark.skipif(
    not find_spec("zh_core_web_sm") and not os.environ.get("CI"), reason="spaCy's Chinese model: run make parser"
)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def jsonl(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def parse(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def records(self):
        assert self.status == 0, self.err
        return parse(self.out)

    @property
    def json(self):
        (only,) = self.records
        return only


def cli(pipe, stdin="", env=None):
    """Run each ` | `-separated command as a process of its own, and return the last one's result."""
    if isinstance(stdin, list):
        stdin = jsonl(stdin)
    data = stdin.encode() if isinstance(stdin, str) else stdin
    errors = ""
    for command in [pipe] if isinstance(pipe, list) else map(shlex.split, pipe.split(" | ")):
        done = subprocess.run(
            [*ZHTK, *map(str, command)], input=data, capture_output=True, env=os.environ | (env or {})
        )
        data = done.stdout
        errors += done.stderr.decode()
    assert "Traceback" not in errors, errors
    return Result(done.returncode, data.decode(errors="replace"), errors)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)  # it would hide a missing flush


@pytest.fixture
def dask_cluster(tmp_path_factory):
    """A real scheduler and two workers on loopback, in a folder of their own."""
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    local = "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file at.json"
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": folder}
    roles = ["scheduler --port 0", *["worker --nthreads 1 --no-nanny"] * 2]
    members = [subprocess.Popen([sys.executable, "-m", "dask", *f"{role} {local}".split()], **quiet) for role in roles]
    try:
        with Client(scheduler_file=str(folder / "at.json"), timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield SimpleNamespace(address=address, scheduler=members[0], workers=members[1:])
    finally:
        for member in members:
            member.kill()
            member.wait()


@pytest.fixture(scope="session")
def questions():
    return parse(QUESTIONS.read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def model_file(questions, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "tax.zhtk"
    zhtk.train(questions, steps="seg --lexicon tax | stop --lexicon tax").save(path)
    return path


@pytest.fixture(scope="session")
def checkpoints(questions, tmp_path_factory):
    from checkpoints import make_checkpoint

    folder = tmp_path_factory.mktemp("checkpoints")
    characters = "".join(row["text"] for row in questions) + "甲乙子丑寅卯中国a"
    return {kind: make_checkpoint(kind, folder / kind, characters) for kind in CHECKPOINTS}
