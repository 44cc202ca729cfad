"""The stream knows where it came from, and whether it is whole."""

import json
import os
import select
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import QUESTIONS, ZHTK, cli, jsonl

import zhtk

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives pipes an identity")


def shell(line):
    line = line.replace("zhtk ", f"{shlex.join(ZHTK)} ")
    done = subprocess.run(["bash", "-c", line], capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@pytest.fixture
def rows_file(questions):
    Path("a.jsonl").write_text(jsonl(questions), encoding="utf-8")
    return Path("a.jsonl")


@pytest.fixture
def tickets(questions):
    lines = (f'"{row["text"]}",无关的话,{row["label"]}\n' for row in questions)
    Path("t.csv").write_text("标题,内容,类别\n" + "".join(lines), encoding="utf-8")


@pytest.mark.parametrize(
    "way",
    [
        "zhtk seg t.csv --text-field 标题 | zhtk stop | tail -n +2 | zhtk train -o m.zhtk",
        "zhtk convert t.csv --text-field 1 | zhtk train --text-field 标题 -o m.zhtk",
        "zhtk split t.csv --text-field 标题 && zhtk train train.jsonl -o m.zhtk",
        "zhtk split t.csv --text-field 标题 --to xlsx && zhtk train train.xlsx -o m.zhtk",
        "zhtk seg t.csv --text-field 标题 -o cut.csv && zhtk train cut.csv -o m.zhtk",
    ],
)
def test_the_column_names_reach_the_model(tickets, way):
    assert shell(way).returncode == 0
    assert cli("predict -m m.zhtk t.csv | eval").json["accuracy"] > 0.9


def test_names_travel_in_python_and_come_back_in_tables(tickets):
    model = zhtk.train(zhtk.read("t.csv", text_field="标题"))
    assert model.columns.text == ("标题",)
    assert cli("dedup t.csv --text-field 标题 | convert --to tsv").out.startswith("标题\t内容\t类别\r\n")
    model.save("m.zhtk")
    assert "taken from '内容'" in cli("predict -m m.zhtk", [{"内容": "发票丢了"}]).err


@pytest.mark.parametrize(
    "line",
    [
        "zhtk seg a.jsonl | zhtk train -o a.jsonl",
        "zhtk train -o a.jsonl < a.jsonl",
        "zhtk audit --top 5 --folds 2 -o a.jsonl < a.jsonl",
        "cat a.jsonl | zhtk audit --top 5 --folds 2 -o a.jsonl",
        "zhtk convert a.jsonl --to fasttext -o a.jsonl",
        "zhtk seg a.jsonl >> a.jsonl",
        f"zhtk stop {QUESTIONS} --lexicon a.jsonl -o a.jsonl",
        "ln a.jsonl link.jsonl; zhtk lexicon suggest link.jsonl -o a.jsonl",
        "mkdir in; mv a.jsonl in; ln -s in/a.jsonl .; zhtk seg in -o in/a.jsonl",
        pytest.param("zhtk seg a.jsonl | zhtk stop | zhtk audit --top 5 --folds 2 -o a.jsonl", marks=on_linux),
        pytest.param("zhtk seg a.jsonl | head -5 | zhtk stop -o a.jsonl", marks=on_linux),
    ],
)
def test_no_output_destroys_an_input(rows_file, line):
    before = rows_file.read_bytes()
    assert (shell(line).returncode, rows_file.read_bytes() == before) == (2, True)


@pytest.mark.parametrize(
    ("name", "content"), [("a.jsonl", '{"text":"甲"}\n{oops\n'), ("a.csv", "一月\n\n问题,类别\n甲,1\n")]
)
def test_a_file_is_not_rewritten_without_what_was_passed_over(name, content):
    Path(name).write_text(content, encoding="utf-8")
    assert cli(f"seg {name} --on-error skip -o {name}").status == 2
    assert Path(name).read_text(encoding="utf-8") == content


def test_a_model_replaces_only_a_model(rows_file, model_file):
    model = zhtk.load(model_file)
    with pytest.raises(zhtk.UsageError, match="not a model"):
        model.save(rows_file)
    Path("cut.zhtk").write_bytes(model_file.read_bytes()[:1000])
    model.save("cut.zhtk")
    assert zhtk.load("cut.zhtk").labels == model.labels


def test_dev_stdout_appends(rows_file):
    Path("log").write_text("old\n")
    assert shell("zhtk seg a.jsonl -o /dev/stdout >> log").returncode == 0
    assert Path("log").read_text(encoding="utf-8").count("\n") == 401


@on_linux
@pytest.mark.parametrize("middle", ["", "zhtk stop |", "grep 票 |", "zhtk stop | sort |"])
def test_a_killed_stage_saves_no_model(rows_file, middle):
    first = "sh -c 'echo $$ > pid; exec zhtk seg a.jsonl fifo'"
    # The fifo opens only once seg has written all of the first file.
    killer = "(exec 3> fifo; kill -9 $(cat pid)) &"
    done = shell(f"mkfifo fifo; {killer} {first} | {middle} zhtk train -o m.zhtk")
    assert (done.returncode, "zhtk seg was killed" in done.stderr, Path("m.zhtk").exists()) == (1, True, False)


@on_linux
def test_grep_hides_no_failure(rows_file):
    done = shell("echo '{oops' >> a.jsonl; zhtk seg a.jsonl | grep 票 | zhtk train -o m.zhtk")
    assert (done.returncode, "line 401" in done.stderr, Path("m.zhtk").exists()) == (1, True, False)


def test_head_is_no_failure(questions):
    Path("large.jsonl").write_text(jsonl(questions * 50), encoding="utf-8")
    for line in "zhtk seg large.jsonl | head -300", "(cat large.jsonl; sleep 2) | zhtk seg | zhtk stop | head -300":
        assert json.loads(shell(f"{line} | zhtk train --holdout 0").stdout)["rows"] == 300


def test_a_file_cut_short_while_it_is_read(questions):
    Path("large.jsonl").write_text(jsonl(questions * 200), encoding="utf-8")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*ZHTK, "convert", "large.jsonl"], **pipes) as process:
        process.stdout.readline()
        os.truncate("large.jsonl", len(jsonl(questions * 100).encode()))
        assert b"cut short" in process.communicate()[1]
    assert process.returncode == 1


def test_skipping_every_row_is_a_failure():
    assert cli("seg --on-error skip", '{"text":{"a":1}}\n{oops\n').status == 1


AWKWARD = [
    "发票\t丢了",
    "[",
    '["急"] 发票',
    "",
    "问题,类别",
    '报错 {"_error":"x"}',
    '{"_error":"x"}',
    "a\rb",
    "__label__a b",
    "{",
]


def converse(model_file, lines, *options):
    """Each line's reply, which must come before the next line is sent."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([*ZHTK, "predict", "-m", model_file, *options], **pipes) as process:
        replies = []
        for line in lines:
            process.stdin.write(line.encode(errors="surrogateescape") + b"\n")
            assert select.select([process.stdout], [], [], 30)[0], f"no reply to {line!r}"
            replies.append(json.loads(process.stdout.readline()))
        process.stdin.close()
        assert (process.stdout.read(), process.wait()) == (b"", 0)
    return replies


@pytest.mark.parametrize("first", AWKWARD)
def test_each_line_gets_one_reply(model_file, first):
    lines = [first, *AWKWARD, "专用发票丢失了"]
    replies = converse(model_file, lines)
    assert [reply["text"] for reply in replies] == [line.replace("\r", " ") for line in lines]
    assert replies[-1]["pred"] == "发票丢失"


@pytest.mark.parametrize("first", ['{"id":1}', '{"text":', "\udce5\udc8f"])
def test_a_bad_line_gets_a_reply_that_says_why(model_file, first):
    good = '{"query":"专用发票丢失了"}' if first.startswith("{") else "专用发票丢失了"
    replies = converse(model_file, [first, good, "", first, good], "--on-error", "skip")
    assert [reply["pred"] for reply in replies] == [None, "发票丢失", None, None, "发票丢失"]
    assert replies[3]["reason"].startswith("line 4: ")


def test_a_table_through_a_pipe_is_still_a_table(model_file):
    assert cli(f"predict -m {model_file}", "问题,类别\n专用发票丢失了,甲\n").json["label"] == "甲"


@on_linux
def test_ctrl_c_during_start_up_shows_no_traceback():
    for delay in 0.05, 0.08, 0.12, 0.17, 0.25:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen([*ZHTK, "train"], **pipes) as process:
            while b"orjson" not in Path(f"/proc/{process.pid}/maps").read_bytes():  # past the interpreter's own start
                time.sleep(0.002)
            time.sleep(delay - 0.05)
            process.send_signal(2)
            assert b"Traceback" not in process.stderr.read()
        assert process.returncode in (130, -2)
