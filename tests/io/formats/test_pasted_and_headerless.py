"""Files that were pasted from Markdown, and folders of tables that have no header."""

import json
from pathlib import Path

import pytest
from helpers import jsonl
from tables import LABELS, TEXTS, read_with_notes

from zhtk import DataError
from zhtk.io.batch import Needs

PAIRS = list(zip(TEXTS, LABELS, strict=True))
RECORDS = [{"text": text, "label": label} for text, label in PAIRS]
CSV = "内容,类别\n" + "".join(f"{text},{label}\n" for text, label in PAIRS)


def read_pairs(path, **options):
    records, _ = read_with_notes(path, needs=Needs(labels=True), **options)
    return [(record["text"].strip(), record["label"].strip()) for record in records]


def write_folder(lines_by_name):
    Path("rows").mkdir()
    for name, lines in lines_by_name.items():
        Path("rows", name).write_text("\n".join(lines) + "\n", encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f"```csv\n{CSV}```\n"),
        ("a.csv", f"\n```\n{CSV}```".replace("\n", "\r\n")),
        ("a.csv", f"这是你要的表格：\n```csv\n{CSV}```\n"),
        ("a.jsonl", f"```json\n{jsonl(RECORDS)}```\n"),
        ("a.json", f"```json\n{json.dumps(RECORDS, indent=1)}\n```\n"),
        ("a.md", "| 内容 | 类别 |\n|:---|---|\n" + "".join(f"| {text} | {label} |\n" for text, label in PAIRS)),
    ],
)
def test_markdown_marks_are_not_rows(name, content):
    Path(name).write_bytes(content.encode())
    assert read_pairs(name) == PAIRS


def test_a_fence_inside_a_text_stays():
    Path("a.csv").write_text('内容,类别\n"报错如下\n```\n502\n```",系统\n---,其他\n', encoding="utf-8")
    assert read_pairs("a.csv") == [("报错如下\n```\n502\n```", "系统"), ("---", "其他")]


@pytest.mark.parametrize(("extension", "layout"), [("txt", "{0}\t{1}"), ("tsv", "{1}\t{0}"), ("csv", "{0},{1}")])
def test_a_folder_of_headerless_tables_has_its_own_labels(extension, layout):
    lines = [layout.format(*pair) for pair in PAIRS]
    write_folder({f"1月.{extension}": lines[:10], f"2月.{extension}": lines[10:]})
    assert read_pairs("rows") == PAIRS


def test_texts_with_commas_still_take_their_class_from_the_file():
    write_folder({"好.txt": [f"你好,{text}" for text in TEXTS], "坏.txt": [f"{text},{text}" for text in TEXTS]})
    pairs = read_pairs("rows")
    assert ("你好," + TEXTS[0], "好") in pairs and {label for _, label in pairs} == {"好", "坏"}


def test_numbers_beside_the_texts_of_a_folder_need_an_option():
    lines = [f"{text}\t{row % 2}" for row, text in enumerate(TEXTS)]
    write_folder({"a.txt": lines, "b.txt": lines})
    with pytest.raises(DataError, match=r"--from lines.*--label-field"):
        read_pairs("rows")
    assert {label for _, label in read_pairs("rows", format="lines")} == {"a", "b"}
    assert read_pairs("rows", text_field=("1",), label_field=("2",))[:2] == [(TEXTS[0], "0"), (TEXTS[1], "1")]
