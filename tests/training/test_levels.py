"""Labels in levels: columns that do not nest, and rows that have only an upper level."""

import pytest
from helpers import topical

import zhtk


def test_rows_unlike_the_lower_classes_are_answered_with_the_upper_level():
    path_of = {"t0": "甲##一", "t1": "甲", "t2": "乙##二", "t3": "乙"}
    model = zhtk.train([row | {"label": path_of[row["label"]]} for row in topical(200, 0)], steps="")
    answers = model.predict(topical(200, 1))
    assert sum(row["pred"] == path_of[row["label"]] for row in answers) > 170
    assert model.training["rows"] == 200
    assert [level["rows"] for level in model.valid["levels"]] == [200, 100]


def test_rows_that_only_await_a_lower_level_teach_the_classes_below():
    paths = [row | {"label": f"{'ab'[at % 4 // 2]}##{row['label']}"} for at, row in enumerate(topical(400, 0))]
    model = zhtk.train(paths[:200] + [row | {"label": row["label"][0]} for row in paths[200:]], steps="")
    assert all("##" in label for label in model.labels)
    assert model.training["rows"] == 400
    assert [level["rows"] for level in model.valid["levels"]] == [400, 200]


def with_columns(second):
    return [
        {"text": row["text"], "部门": "甲乙"[at % 2], "其二": second(at, row)} for at, row in enumerate(topical(120, 0))
    ]


def test_columns_that_do_not_nest_are_refused():
    rows = with_columns(lambda at, _: "急" if at % 3 else "缓")
    with pytest.raises(zhtk.DataError, match=r"(?s)not levels.*--label-field '部门'.*--label-field '其二'"):
        zhtk.train(rows, label_field=["部门", "其二"])


def test_levels_may_share_a_catch_all_but_not_be_reversed():
    rows = with_columns(lambda at, row: "其他" if at % 5 == 0 else row["label"])
    assert len(zhtk.train(rows, label_field=["部门", "其二"], holdout=0).labels) == 6
    with pytest.raises(zhtk.DataError, match="upper level's column first"):
        zhtk.train(with_columns(lambda at, _: f"c{at % 8}"), label_field=["其二", "部门"])


def test_a_description_of_an_upper_level_describes_the_classes_below_it():
    paths = [row | {"label": f"{'ab'[at % 4 // 2]}##{row['label']}"} for at, row in enumerate(topical(40, 0))]
    model = zhtk.train(paths, classes={"b": ["票据"]}, holdout=0)
    assert model.predict("票据")["pred"].startswith("b##")
