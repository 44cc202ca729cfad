"""Every command merges review sheets into the rows that they were copied from."""

import csv
import gzip
import json
import os
import subprocess
from itertools import permutations
from pathlib import Path

import openpyxl
import pytest
from helpers import ZHTK, cli, jsonl, parse, topical

import zhtk
from zhtk.commands.main import run
from zhtk.io import reader
from zhtk.io.batch import Needs, ReadOptions
from zhtk.io.reader import Reader
from zhtk.runtime.notes import note_handler

LOST, TAX, RENT = "我的发票丢了，找不到了", "个税怎么退", "房租可以扣除吗"
FIRST = [(LOST, "甲"), (TAX, "乙"), (RENT, "")]


def table(name, rows, header=("内容", "类别")):
    if name.endswith(".xlsx"):
        book = openpyxl.Workbook()
        for row in [header, *rows]:
            book.active.append(row)
        book.save(name)
    else:
        with open(name, "w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *rows])
    return name


def sheet(name, *rows, saved_at=None):
    """Write a review sheet of rows that each have a text, the new label, the original's line and the old label."""
    table(name, rows, ("内容", "类别", "line", "label_before"))
    if saved_at:
        os.utime(name, (saved_at, saved_at))
    return name


def read(*paths):
    """Return each row's text and label, and the notes."""
    notes = []
    with note_handler(notes.append):
        records = [record for batch in Reader(paths, ReadOptions()) for record in batch.records]
    return [(record["text"], record.get("label") or "") for record in records], "\n".join(notes)


@pytest.mark.parametrize(
    ("labels", "last"), [("甲乙丙", "丙"), ("甲乙甲", "甲"), ("甲甲乙", "乙"), ("甲乙乙", "乙"), ("甲乙甲丙", "丙")]
)
def test_the_later_round_wins_in_any_order_and_whatever_the_files_times(labels, last):
    rounds = [
        sheet(f"round{at}.csv", (LOST, labels[at + 1], 2, labels[at]), saved_at=9000 - at)
        for at in range(len(labels) - 1)
    ]
    for paths in permutations([table("first.csv", FIRST), *rounds]):
        rows, notes = read(*paths)
        assert rows == [(LOST, last), *FIRST[1:]]
        assert "disagree" not in notes
    if last != labels[0]:  # without the first file, only the times can order a change and its undoing
        assert read(*rounds)[0] == read(*reversed(rounds))[0] == [(LOST, last)]


def test_of_sheets_that_disagree_the_one_saved_last_wins_and_is_named():
    old, new = (
        sheet("b.csv", (LOST, "乙", 2, "甲"), saved_at=1000),
        sheet("a.csv", (LOST, "丙", 2, "甲"), saved_at=2000),
    )
    for paths in permutations([table("first.csv", FIRST), old, new]):
        rows, notes = read(*paths)
        assert rows[0] == (LOST, "丙")
        assert "disagree" in notes and "a.csv, line 2" in notes


def test_an_edited_text_replaces_its_original_and_is_named():
    edited = LOST.replace("，", "？")
    rows, notes = read(table("first.csv", FIRST), sheet("review.csv", (edited, "丙", 2, "甲")))
    assert rows == [*FIRST[1:], (edited, "丙")]
    assert "was edited" in notes and "review.csv, line 2" in notes


def test_a_row_that_matches_nothing_is_kept_and_named():
    review = sheet("review.csv", ("完全是另一句话", "丙", 2, "甲"), ("新标注的一句", "丙", 9, ""))
    rows, notes = read(table("first.csv", FIRST), review)
    assert rows == [*FIRST, ("完全是另一句话", "丙"), ("新标注的一句", "丙")]
    assert "review.csv, line 2: '完全是另一句话'" in notes and "line 3" not in notes


def test_copies_of_a_text_each_get_their_own_review():
    first = table("first.csv", [(LOST, "甲"), (LOST, "乙"), (LOST, "甲"), (LOST, "甲")])
    review = sheet("review.csv", (LOST, "丙", 3, "乙"), (LOST, "乙", 4, "甲"))
    assert [label for _, label in read(first, review)[0]] == ["甲", "丙", "乙", "甲"]
    assert read(review) == ([(LOST, "丙"), (LOST, "乙")], "")


def test_a_sorted_file_and_blank_labels():
    review = sheet("review.csv", (LOST, "", 2, "甲"), (RENT, "丙", 4, ""), (TAX, "", 3, ""))
    rows, notes = read(table("first.csv", FIRST[::-1]), review)
    assert rows == [(RENT, "丙"), (TAX, "乙"), (LOST, "")]
    assert "1 changed, 1 newly labelled, 0 confirmed, 1 left blank. New classes: 丙" in notes


@pytest.mark.parametrize("encode", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode())])
def test_a_review_sheet_is_known_in_any_form(encode):
    Path("review").write_bytes(encode(Path(sheet("review.csv", (LOST, "丙", 2, "甲"))).read_text(encoding="utf-8")))
    assert read(table("first.csv", FIRST), "review")[0] == [(LOST, "丙"), *FIRST[1:]]


def test_every_command_sees_each_row_once(model_file, capfd):
    files = [sheet("review.xlsx", (LOST, "丙", 2, "甲")), table("first.xlsx", FIRST)]
    for command in ["convert"], ["seg"], ["dedup"], ["predict", "-m", str(model_file)]:
        assert run([*command, *files, "-o", "out.xlsx"]) == 0
        records = zhtk.read("out.xlsx")
        assert [record["label"] for record in records] == ["丙", "乙", ""]
        assert "label_before" not in records[0]
    capfd.readouterr()
    assert run(["stats", *files, "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["rows"] == 3


def test_rows_without_label_columns_take_those_of_the_sheet():
    Path("new.txt").write_text(f"{TAX}\n{RENT}\n", encoding="utf-8")
    first = table("first.csv", [(LOST, "甲", "一")], ("内容", "一级分类", "二级分类"))
    header = "内容", "一级分类", "二级分类", "line", "label_before"
    review = table("review.csv", [(RENT, "乙", "二", 2, "")], header)
    assert run(["convert", first, review, "new.txt", "-o", "all.csv"]) == 0
    assert [record["label"] for record in zhtk.read("all.csv")] == ["甲##一", None, "乙##二"]


ROWS = topical(40, 0)
REVIEW = [ROWS[0] | {"label": "t1", "line": 1, "label_before": "t0"}]


def test_files_that_were_joined_are_merged_too():
    assert cli("dedup", ROWS + REVIEW).records == [ROWS[0] | {"label": "t1"}, *ROWS[1:]]
    Path("joined.jsonl").write_text(jsonl(REVIEW + ROWS), encoding="utf-8")
    assert zhtk.read("joined.jsonl") == [ROWS[0] | {"label": "t1"}, *ROWS[1:]]
    assert "too late" in cli("convert", ROWS + REVIEW).err


def test_reviews_at_the_end_of_a_long_pipe_are_refused(monkeypatch):
    monkeypatch.setattr(reader, "_ROWS_HELD", 10)
    for name, rows in ("a", ROWS), ("b", REVIEW):
        Path("rows", name).mkdir(parents=True)
        Path("rows", name, "rows.jsonl").write_text(jsonl(rows), encoding="utf-8")
    with pytest.raises(zhtk.DataError, match="files of their own"):
        list(Reader(["rows"], ReadOptions(needs=Needs(labels=True))))


def test_ordinary_files_are_still_streamed():
    Path("a.jsonl").write_text(jsonl(ROWS), encoding="utf-8")
    with subprocess.Popen([*ZHTK, "convert", "a.jsonl", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert parse(process.stdout.readline().decode()) == ROWS[:1]
        process.communicate()
