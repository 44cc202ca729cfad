"""Exports of doccano and Label Studio, as they are while the labelling is still going on."""

import json
import zipfile
from pathlib import Path

import pytest
from helpers import jsonl

import zhtk
from zhtk.io.batch import Needs


def labels_in(path, **options):
    return [row.get("label") for row in zhtk.read(path, needs=Needs(labels=True), **options)]


def save_zip(members):
    with zipfile.ZipFile("export.zip", "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return "export.zip"


def save_json(name, rows):
    Path(name).write_text(jsonl(rows) if name.endswith("l") else json.dumps(rows), encoding="utf-8")
    return name


@pytest.mark.parametrize(
    "content",
    [
        "__label__退款 钱没到\n 还没看\n",
        "text,label\n钱没到,退款\n还没看,\n",
        '{"text": "钱没到", "label": "退款"}\n{"text": "还没看"}\n',
    ],
)
def test_members_names_are_not_classes(content):
    rows = zhtk.read(save_zip({"li.txt": "没人标过\n", "wang.txt": content}))
    assert [(row["text"], row.get("label") or None) for row in rows] == [
        ("没人标过", None),
        ("钱没到", "退款"),
        ("还没看", None),
    ]


def test_subfolders_of_labelled_files_are_not_classes():
    members = {"may/a.txt": "__label__退款 钱没到\n__label__物流 货没到\n", "june/a.txt": "__label__物流 太慢\n"}
    assert labels_in(save_zip(members)) == ["物流", "退款", "物流"]


def test_names_stay_classes_where_the_labels_agree_with_them():
    assert labels_in(save_zip({"物流.txt": "货没到\n", "退款.txt": "__label__退款 钱没到\n"})) == ["物流", "退款"]


def test_fasttext_lines_with_quotes_and_comments():
    content = '"__label__退款 说""明天"",没到 "\n__label__物流 太慢 __comment__不确定\n" 急,很急 "\n'
    Path("all.txt").write_text(content, encoding="utf-8")
    assert zhtk.read("all.txt") == [
        {"text": '说"明天",没到', "label": "退款"},
        {"text": "太慢", "label": "物流", "Comments": ["不确定"]},
        {"text": "急,很急"},
    ]


def test_fasttext_whose_first_rows_are_unlabelled():
    Path("all.txt").write_text("这一条还没有人看过\n" * 500 + "__label__退款 钱没到\n", encoding="utf-8")
    assert labels_in("all.txt")[-1] == "退款"


@pytest.mark.parametrize("name", ["all.jsonl", "all.json"])
@pytest.mark.parametrize("labelled", [4, 7000])
def test_an_empty_list_in_what_may_be_doccanos_needs_an_option(name, labelled):
    rows = [
        {"id": at, "text": "钱没到", "label": [f"类{at % 2}"] if at < labelled else []} for at in range(labelled + 2)
    ]
    save_json(name, rows)
    with pytest.raises(zhtk.DataError, match="--blank-labels unlabelled"):
        labels_in(name)
    assert labels_in(name, blank_labels="unlabelled")[-1] is None
    assert labels_in(name, blank_labels="none")[-1] == []
    assert zhtk.read(name) == rows


def test_an_occasional_empty_list_among_several_labels_means_none():
    labels = [["甲", "乙"], ["甲"], ["乙"], ["甲"], ["乙"], []]
    rows = [{"id": at, "text": "钱没到", "label": label} for at, label in enumerate(labels)]
    assert labels_in(save_json("a.jsonl", rows)) == labels


def task(**answers):
    result = [{"from_name": name, "value": {"choices": [label]}} for name, label in answers.items()]
    return {"data": {"text": "钱没到"}, "annotations": [{"result": result}] if result else []}


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
def test_a_late_question_changes_no_other_answer(name):
    save_json(name, [task(intent="退款")] * 4001 + [task(intent="退款", urgent="是")])
    assert labels_in(name) == [["退款"]] * 4002
    assert labels_in(name, label_field="urgent") == [None] * 4001 + [["是"]]


@pytest.mark.parametrize("name", ["tasks.json", "tasks.jsonl"])
def test_two_questions_never_share_the_label(name):
    save_json(name, [task(first="退款")] * 4000 + [task(second="是")])
    assert labels_in(name, label_field="first") == [["退款"]] * 4000 + [None]


def test_a_rare_question_does_not_become_the_label_by_its_name():
    save_json("tasks.json", [task(reason="退款")] * 3 + [task(reason="退款", sentiment="负面")])
    with pytest.raises(zhtk.DataError, match=r"'reason' \(4 answers\), 'sentiment' \(1 answer\).*--label-field"):
        labels_in("tasks.json")


def test_the_only_question_may_be_named():
    save_json("tasks.json", [task(), task(reason="退款")])
    assert labels_in("tasks.json") == labels_in("tasks.json", label_field="reason") == [None, ["退款"]]
