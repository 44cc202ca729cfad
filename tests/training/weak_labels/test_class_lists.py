"""`train --classes`."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from helpers import cli, topic_words, topical, write_vectors

import zhtk
from zhtk.io.class_list import read_class_list

TEST, TEXTS = topical(300, 3), [{"text": row["text"]} for row in topical(400, 2)]
KEYWORDS = {f"t{topic}": topic_words(topic)[:3] for topic in range(4)}


def accuracy(model):
    return np.mean([row["pred"] == row["label"] for row in model.predict(TEST)])


def trained(rows, kind, **options):
    settings = {"vectors": write_vectors("words.vec")} if kind == "wordvec" else {}
    return zhtk.train(rows, kind, steps="seg --mode space", settings=settings, **options)


@pytest.mark.parametrize(
    "content",
    [
        "体育\t足球、篮球\n7\t股票\n其他\n",
        "体育,足球,篮球\r\n\r\n7,股票,\r\n其他,,\r\n",
        '\ufefflabel,keywords\n体育,"足球,篮球"\n7,股票\n其他,\n',
        "工单分类表\n类别;关键词\n体育;足球，篮球\n7;股票\n其他",
        "体育 足球，篮球\n7 股票\n其他\t\n",
        '# 2024\n体育,"足球\n篮球"\n7,"股票\t"\n其他\n',
        "体育：足球 篮球\n7： 股票\n其他\n",
        "体育 足球\n7 股票\n体育　篮球\n其他\n",
        "keywords\tLabel\n足球、篮球\t体育\n股票\t7\n\t其他\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "gb18030", "utf-16"])
def test_a_list_reads_the_same_however_it_is_typed(content, encoding):
    Path("classes.txt").write_bytes((content if encoding == "utf-8" else content.lstrip("\ufeff")).encode(encoding))
    assert read_class_list("classes.txt") == {"体育": ["足球", "篮球"], "7": ["股票"], "其他": []}


def test_a_list_may_be_a_sheet():
    book = openpyxl.Workbook()
    for row in ["类别", "说明"], ["体育", "足球、篮球"], [], [7, "股票"]:
        book.active.append(row)
    book.save("classes.xlsx")
    assert read_class_list("classes.xlsx") == {"体育": ["足球", "篮球"], "7": ["股票"]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "lists no class"),
        ("体育\n", "at least two"),
        ("1\n2\n", "no name or keyword"),
        ("a\n\tb\n", "no label"),
        ("分类表\n甲\t子\n乙\t丑\n", "title"),
    ],
)
def test_a_list_that_cannot_teach_is_refused(content, message):
    Path("classes.txt").write_text(content, encoding="utf-8")
    with pytest.raises(zhtk.DataError, match=message):
        zhtk.train(TEXTS, classes="classes.txt")


def test_keywords_alone_make_a_model_that_is_not_scored():
    Path("classes.tsv").write_text("票\t发票、数电票\n保\t社保、五险一金\n", encoding="utf-8")
    done = cli("train --classes classes.tsv -o m.zhtk")
    assert "not scored" in done.err and (done.records[0]["valid"], done.records[0]["rows"]) == (None, 0)
    assert [row["pred"] for row in zhtk.load("m.zhtk").predict(["数电票怎么开", "五险一金", "鑫燚"])] == [
        "票",
        "保",
        None,
    ]
    assert cli("train --classes classes.tsv -o classes.tsv").status != 0


@pytest.mark.parametrize(("kind", "least"), [("linear", 0.7), ("wordvec", 0.85)])
def test_unlabelled_rows_carry_keywords_further(kind, least):
    model = trained(TEXTS, kind, classes=KEYWORDS)
    assert model.valid is None and accuracy(model) > least > accuracy(trained([], "linear", classes=KEYWORDS))


def test_descriptions_help_few_labels_and_are_never_scored():
    few, more = topical(12, 1), {label: topic_words(int(label[1]))[:25] for label in KEYWORDS}
    model = trained(few + TEXTS[:5], "linear", classes={label.upper(): words for label, words in more.items()})
    assert model.labels == list(KEYWORDS) and model.valid["rows"] == model.training["rows"] == 12
    assert accuracy(model) > accuracy(trained(few, "linear")) + 0.2


def test_a_listed_class_needs_no_row():
    model = trained([row for row in topical(40, 1) if row["label"] != "t3"], "wordvec", classes=KEYWORDS)
    assert model.predict(" ".join(KEYWORDS["t3"]))["pred"] == "t3"


def test_semantic_takes_names(checkpoints, questions):
    names, settings = sorted({row["label"] for row in questions}), {"checkpoint": str(checkpoints["bert"])}
    model = zhtk.train([row["text"] for row in questions], "semantic", settings=settings, classes=names)
    assert model.valid is None and model.predict("发票丢失")["pred"] == "发票丢失"


def test_a_list_of_other_labels_is_refused():
    with pytest.raises(zhtk.DataError, match="no row has any"):
        trained(topical(20, 1), "linear", classes={words[0]: label for label, words in KEYWORDS.items()})
