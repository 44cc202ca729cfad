"""Choosing a GPU, and sharing GPUs among workers, tested with mocks."""

from pathlib import Path

import pytest
import torch
from helpers import QUESTIONS, jsonl

import zhtk
from zhtk.commands.main import run
from zhtk.grid import runner
from zhtk.runtime import devices
from zhtk.runtime.executors import slot_on_host
from zhtk.runtime.notes import note_handler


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
    with note_handler(notes.append):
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
