"""What differs on Windows and on GPUs, through stand-ins."""

import errno
import sys
from pathlib import Path

import pytest
import torch
from helpers import QUESTIONS, jsonl, parse

import zhtk
from zhtk.commands.main import run
from zhtk.features.neural import devices
from zhtk.grid import runner
from zhtk.io.writer import Writer
from zhtk.runtime import parallel
from zhtk.runtime.executors import slot_on_host
from zhtk.runtime.notes import listening


def test_globs_are_expanded_on_windows(monkeypatch):
    for name in "b.jsonl", "a.jsonl", "[a].txt":
        Path(name).write_text(jsonl([{"text": name.upper()}]))
    assert run(["lower", "*.jsonl", "-o", "out"]) == 1
    monkeypatch.setattr(sys, "platform", "win32")
    assert run(["lower", "*.jsonl", "[a].txt", "-o", "out"]) == 0
    assert [row["text"] for row in parse(Path("out").read_text())] == ["a.jsonl", "b.jsonl", "[a].txt"]


def test_a_closed_pipe_on_windows_is_no_error(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    with pytest.raises(BrokenPipeError), Writer().opened():
        raise OSError(errno.EINVAL, "Invalid argument")


def test_a_pool_on_windows_has_at_most_61_workers(monkeypatch):
    monkeypatch.setattr("concurrent.futures.ProcessPoolExecutor", lambda processes, *_: processes)
    monkeypatch.setattr(sys, "platform", "win32")
    assert parallel.worker_pool(len, 128) == 61


def test_a_command_that_waits_starts_no_processes(monkeypatch):
    clock = {"wall": 0.0, "used": 0.0}
    monkeypatch.setattr("time.perf_counter", lambda: clock["wall"])
    monkeypatch.setattr("time.process_time", lambda: clock["used"])
    load = parallel._Load()
    clock.update(wall=5, used=2)
    assert not load.fills_a_core()
    clock.update(wall=10, used=7)
    assert load.fills_a_core()


@pytest.fixture
def unusable_gpu(monkeypatch):
    def ones(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nmore")

    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", ones)
    devices._cuda_problem.cache_clear()
    yield
    devices._cuda_problem.cache_clear()


def test_a_gpu_that_torch_cannot_use_is_passed_over(unusable_gpu):
    notes = []
    with listening(notes.append):
        assert (devices.choose("auto").type, devices.gpu_count("auto")) == ("cpu", 0)
    assert "no kernel image" in notes[0]
    with pytest.raises(zhtk.ZhtkError, match="no kernel image"):
        devices.choose("cuda")


def test_an_encoding_step_runs_on_the_device_that_was_asked_for(monkeypatch, checkpoints, questions):
    asked, choose = [], devices.choose
    monkeypatch.setattr(devices, "choose", lambda wanted: asked.append(wanted) or choose(wanted))
    words = ["vectorize", "--method", "bert", "--checkpoint", str(checkpoints["bert"]), "--device", "cpu"]
    Path("a.jsonl").write_text(jsonl(questions[:5]), encoding="utf-8")
    assert run([*words, "a.jsonl", "-o", "out.jsonl"]) == 0
    assert set(asked) == {"cpu"}


def test_one_gpu_limits_only_the_kinds_that_use_it(monkeypatch):
    rounds, run_tasks = [], runner.run_tasks

    def noting(work, shared, tasks, jobs, scheduler):
        rounds.append(jobs)
        return run_tasks(work, shared, tasks, 1, scheduler)

    monkeypatch.setattr(runner, "run_tasks", noting)
    monkeypatch.setattr("zhtk.models.classical.fasttext.FastText.gpu_count", lambda *_: 1)
    options = ["--steps", "", "--model", "fasttext,nb", "--folds", "2", "--seeds", "1", "--jobs", "4"]
    assert run(["grid", str(QUESTIONS), *options, "--json"]) == 0
    assert rounds == [4, 1]


def test_dask_workers_of_one_machine_take_different_gpus():
    addresses = ["tcp://a:1", "tcp://b:7", "tcp://a:2"]
    assert [slot_on_host(address, addresses) for address in addresses] == [0, 0, 1]


def test_a_model_names_the_libraries_that_decide_its_tokens(model_file):
    assert {"rjieba", "opencc"} <= zhtk.load(model_file).manifest()["versions"].keys()
