import gzip
from pathlib import Path

import pytest
from helpers import cli, jsonl

pytestmark = pytest.mark.slow


@pytest.fixture
def corpus(questions):
    Path("in/sub").mkdir(parents=True)
    Path("in/a.jsonl").write_text(jsonl(questions[:100]), encoding="utf-8")
    Path("in/sub/a.jsonl.gz").write_bytes(gzip.compress(jsonl(questions[100:250]).encode()))
    cli("convert -o in/b.csv", questions[250:])
    return {"in/a.jsonl": "out/a.jsonl", "in/sub/a.jsonl.gz": "out/sub/a.jsonl.gz", "in/b.csv": "out/b.jsonl"}


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("command", ["run seg", "predict -m {}"])
def test_each_file_gets_what_a_single_run_gives(command, start, corpus, model_file):
    command = command.format(model_file)
    result = cli(f"{command} {' '.join(corpus)} --out-dir out -j 2", env={"ZHTK_START_METHOD": start})
    assert "400 rows to 3 files" in result.err
    for source, target in corpus.items():
        assert cli(f"convert {target}").records == cli(f"{command} {source}").records


def test_resumes_only_what_is_finished_and_current(corpus):
    files = f"{' '.join(corpus)} --out-dir out"
    whole = Path("in/a.jsonl").read_bytes()
    Path("in/a.jsonl").write_bytes(whole + b"{broken\n")
    result = cli(f"run seg {files}")
    assert result.status == 1 and "in/a.jsonl, line 101" in result.err
    assert {str(path) for path in Path("out").rglob("*.json*")} == {"out/b.jsonl", "out/sub/a.jsonl.gz"}
    Path("in/a.jsonl").write_bytes(whole)
    assert "100 rows to 1 file in out; 2 were done" in cli(f"run seg {files}").err
    Path("out/b.jsonl").write_text("")
    assert "150 rows to 1 file" in cli(f"run seg {files}").err
    assert "3 files" in cli(f"run lower {files}").err


def test_never_loses_a_file(corpus):
    assert "is an input" in cli("run seg in/a.jsonl in/b.csv --out-dir in").err
    Path("in/a.txt").write_text("发票\n", encoding="utf-8")
    cli("run seg in/a.jsonl in/a.txt --out-dir out --to csv")
    assert sorted(path.name for path in Path("out").glob("*.csv")) == ["a.jsonl.csv", "a.txt.csv"]


@pytest.mark.parametrize("words", ["run seg", "run seg in/a.jsonl -o b", "run rare in/a.jsonl", "run seg in"])
def test_bad_usage(words, corpus):
    assert cli(f"{words} --out-dir out").status == 2


def test_on_a_cluster(corpus, model_file, dask_cluster):
    result = cli(f"predict -m {model_file} {' '.join(corpus)} --out-dir out --scheduler {dask_cluster.address}")
    assert "400 rows to 3 files" in result.err
    assert cli("convert out/b.jsonl").records == cli(f"predict -m {model_file} in/b.csv").records
