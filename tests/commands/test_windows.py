"""What differs on Windows, tested with mocks."""

import errno
import sys
from pathlib import Path

import pytest
from helpers import jsonl, parse

from zhtk.commands.main import run
from zhtk.io.writer import Writer
from zhtk.runtime import parallel


def test_globs_are_expanded_on_windows(monkeypatch):
    for name in "b.jsonl", "a.jsonl", "[a].txt":
        Path(name).write_text(jsonl([{"text": name.upper()}]))
    assert run(["lower", "*.jsonl", "-o", "out"]) == 1
    monkeypatch.setattr(sys, "platform", "win32")
    assert run(["lower", "*.jsonl", "[a].txt", "-o", "out"]) == 0
    assert [row["text"] for row in parse(Path("out").read_text())] == ["a.jsonl", "b.jsonl", "[a].txt"]


def test_a_closed_pipe_on_windows_is_no_error(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(BrokenPipeError), Writer().open_output():
        raise OSError(errno.EINVAL, "Invalid argument")


def test_a_pool_on_windows_has_at_most_61_workers(monkeypatch):
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda processes, *_: processes)
    monkeypatch.setattr(sys, "platform", "win32")
    assert parallel.worker_pool(len, 128) == 61
