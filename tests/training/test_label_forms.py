"""Labels as lists, as flags, and in several spellings."""

import numpy as np
from helpers import cli

import zhtk


def test_indicator_lists_are_a_class_for_each_position(questions):
    names = sorted({row["label"] for row in questions})
    rows = [{"text": row["text"], "label": [int(name == row["label"]) for name in names]} for row in questions]
    assert zhtk.train(rows).labels == list(range(10))
    assert cli("train -o m.zhtk", rows).json["valid"]["classes"].keys() == set(map(str, range(10)))
    assert cli("predict -m m.zhtk | eval", rows).json["accuracy"] > 0.95


def test_an_empty_list_means_none_of_these(questions):
    rows = [row | {"label": [row["label"]] if "发票" in row["label"] else []} for row in questions]
    model = zhtk.train([*rows[:320], {"text": "未标注", "label": None}])
    assert model.training["rows"] == 320
    others = [row for row in model.predict(rows[320:]) if not row["label"]]
    assert np.mean([row["pred"] == [] for row in others]) > 0.9
    scores = cli("eval", [{"label": ["a"], "pred": ["a"]}, {"label": [], "pred": ["a"]}]).json
    assert (scores["rows"], scores["classes"]["a"]["precision"]) == (2, 0.5)
    cli("convert -o a.csv", [{"text": "甲", "label": []}, {"text": "乙", "label": None}])
    assert [row["label"] for row in zhtk.read("a.csv", label_sep=";")] == [[], ""]


def test_spellings_of_one_label_are_one_class(questions):
    spellings = {True: ["Neg", "neg", "neg", "ｎｅｇ"], False: ["发票 丢失", "发票丢失", "发票丢失", "发票\u3000丢失"]}
    rows = [row | {"label": spellings["票" in row["text"]][at % 4]} for at, row in enumerate(questions)]
    result = cli("train -o m.zhtk", rows)
    assert (list(result.json["valid"]["classes"]), "one class" in result.err) == (["neg", "发票丢失"], True)
    for command in "eval -m m.zhtk", "predict -m m.zhtk | eval":
        assert cli(command, rows).json["accuracy"] > 0.98
    assert len(cli("stats", rows).json["classes"]) == 2
