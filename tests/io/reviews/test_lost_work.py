"""No output replaces a person's review, or a file that was piped in; and no failure in a pipe goes unseen."""

import shlex
import subprocess
import sys
from pathlib import Path

import openpyxl
import pytest
from helpers import ZHTK, jsonl, topical

from zhtk.commands.main import run

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux gives pipes an identity")

AUDIT = "audit --kind nb --steps '' --folds 2 --top 5"


def zhtk(line):
    return run(shlex.split(line))


def shell(line):
    line = line.replace("zhtk ", f"{shlex.join(ZHTK)} ")
    return subprocess.run(["bash", "-c", line], capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60)


@pytest.fixture(autouse=True)
def rows_file():
    Path("a.jsonl").write_text(jsonl(topical(40, 0)), encoding="utf-8")
    return Path("a.jsonl")


@pytest.mark.parametrize(
    ("cell", "other_commands_are_refused"), [("B2", True), ("Z3", False)], ids=["a label", "a remark"]
)
def test_a_workbook_that_was_filled_in_is_kept(cell, other_commands_are_refused):
    assert zhtk(f"{AUDIT} a.jsonl -o review.xlsx") == 0
    assert zhtk(f"{AUDIT} a.jsonl -o review.xlsx") == 0
    book = openpyxl.load_workbook("review.xlsx")
    book.worksheets[0][cell] = "新"
    book.save("review.xlsx")
    before = Path("review.xlsx").read_bytes()
    assert zhtk(f"{AUDIT} a.jsonl -o review.xlsx") == 2
    if other_commands_are_refused:
        assert zhtk("convert a.jsonl -o review.xlsx") == 2
    assert Path("review.xlsx").read_bytes() == before


def test_a_filled_table_is_replaced_only_by_what_keeps_its_labels():
    Path("review.csv").write_text("内容,类别,line,label_before\n发票丢了,乙,2,甲\n个税,甲,3,\n", encoding="gbk")
    for line in "convert review.csv -o copy.csv", "convert review.csv -o copy.csv", "seg review.csv -o review.csv":
        assert zhtk(line) == 0
    for line in f"{AUDIT} a.jsonl", "seg a.jsonl", "similar a.jsonl --text 倀倁":
        assert zhtk(f"{line} -o copy.csv") == 2
    assert "发票丢了,乙" in Path("copy.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "line",
    [
        f"cat a.jsonl | zhtk lower | zhtk {AUDIT} -o a.jsonl",
        "sort a.jsonl | zhtk similar --text 倀倁 -o a.jsonl",
        "head -5 a.jsonl | zhtk lower -o a.jsonl",
        "echo '{oops' >> a.jsonl; cp a.jsonl before; cat a.jsonl | zhtk lower --on-error skip -o a.jsonl",
        pytest.param("cat a.jsonl | zhtk lower | head -5 | zhtk convert -o a.jsonl", marks=on_linux),
        pytest.param("zhtk convert <(zhtk lower a.jsonl | head -5) -o a.jsonl", marks=on_linux),
    ],
)
def test_a_file_that_was_piped_in_is_not_replaced_by_a_part_of_it(rows_file, line):
    assert shell(f"cp a.jsonl before; {line}").returncode == 2
    assert rows_file.read_bytes() == Path("before").read_bytes()


@on_linux
@pytest.mark.parametrize(
    "line",
    [
        "cat a.jsonl | zhtk lower -o a.jsonl",
        "zhtk lower a.jsonl -o b.jsonl; zhtk lower a.jsonl | zhtk convert | head -5 | zhtk convert -o b.jsonl",
        "timeout 60 zhtk lower a.jsonl | grep text | zhtk convert -o b.jsonl",
        "zhtk convert <(zhtk lower a.jsonl | grep text) -o b.jsonl",
        "(tried=$(zhtk lower missing.jsonl | grep text); cat a.jsonl) | zhtk convert -o b.jsonl",
    ],
)
def test_there_is_no_false_alarm(line):
    done = shell(line)
    assert done.returncode == 0, done.stderr


@on_linux
@pytest.mark.parametrize(
    "line",
    [
        "timeout 60 zhtk lower a.jsonl | grep label | zhtk convert -o b.jsonl",
        "zhtk convert <(zhtk lower a.jsonl | grep label) -o b.jsonl",
        "grep label <(zhtk lower a.jsonl) | timeout 60 zhtk convert -o b.jsonl",
    ],
)
def test_a_failure_behind_grep_saves_nothing(line):
    done = shell(f"echo '{{oops' >> a.jsonl; {line}")
    assert (done.returncode, "line 41" in done.stderr, Path("b.jsonl").exists()) == (1, True, False)
