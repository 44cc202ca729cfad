"""Off-topic text, comparing two models, drift, and the page for a manager."""

import ast
import random
import string
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, cli, jsonl, parse, topic_words, topical

import zhtk
from zhtk.analysis.drift import detect_drift
from zhtk.evaluation.significance import difference_of_means
from zhtk.io.batch import Batch
from zhtk.report.chinese import CHINESE

STRAYS = [
    "甲状腺结节癌变的表现",
    "送餐太慢了，饭都凉了",
    "帮我放一首周杰伦的歌",
    "湖人队昨晚加时险胜",
    "What a lovely day it is",
]


def save(path, rows):
    Path(path).write_text(jsonl(rows), encoding="utf-8")


@pytest.mark.parametrize("kind", ["linear", "fasttext", "nb", "knn"])
def test_off_topic_text_gets_a_low_score_and_ordinary_text_keeps_its_own(questions, kind):
    model = zhtk.train(questions[:300], kind)
    for answer in model.predict(STRAYS):
        assert answer["pred"] is None or (answer["score"] < 0.6 and "unlike" in answer["reason"])
    pairs = list(
        zip(
            model.predict(questions[300:]),
            replace(model, off_topic_detector=None).predict(questions[300:]),
            strict=True,
        )
    )
    assert all(ours["pred"] == plain["pred"] for ours, plain in pairs)
    assert sum(plain["score"] - ours["score"] for ours, plain in pairs) / len(pairs) < 0.04
    model.save("m.zhtk")
    assert zhtk.load("m.zhtk").predict(STRAYS) == model.predict(STRAYS) == list(map(model.predict, STRAYS))


def test_a_rejection_is_the_right_answer_to_off_topic_rows(questions):
    zhtk.train(questions[:300]).save("m.zhtk")
    save("test.jsonl", questions[300:])
    save("mixed.jsonl", questions[300:] + [{"text": text, "label": "其他"} for text in STRAYS])
    Path("chat.txt").write_text("\n".join(STRAYS), encoding="utf-8")
    plain = cli("eval -m m.zhtk test.jsonl --threshold 0.6").json
    assert plain["no_prediction"] > 0
    for words in "-m m.zhtk test.jsonl --off-topic chat.txt", "-m m.zhtk mixed.jsonl --off-topic 其他":
        scores = cli(f"eval {words} --threshold 0.6").json
        assert scores["off_topic"]["rejected"] == 1 and scores["rows"] == 105 and not scores["unseen_labels"]
        assert round(105 * scores["accuracy"]) == round(100 * plain["accuracy"]) + 5
    assert (
        cli("predict -m m.zhtk mixed.jsonl --to csv | eval --off-topic 其他 --threshold 0.6").json["accuracy"]
        == scores["accuracy"]
    )
    assert cli("eval -m m.zhtk test.jsonl --off-topic nothing").status == 1


def test_off_topic_answers_count_against_precision():
    rows = [{"label": "a", "pred": "a", "score": score} for score in (0.9, 0.5)] + [
        {"label": "x", "pred": "a", "score": 0.7}
    ]
    assert cli("eval --off-topic x --precision 1", rows).json["at_precision"]["threshold"] == 0.9


def test_too_few_rows_decide_no_swap(model_file):
    save("none.jsonl", [{"text": "发票丢了", "label": []}])
    assert "cannot be compared" in cli(f"eval -m {model_file} -m {model_file} none.jsonl").err
    assert difference_of_means(np.ones(2), np.arange(2)).p > 0.05 > difference_of_means(np.ones(20), np.arange(20)).p


def test_may_i_swap(questions):
    marked = [row | {"text": "<b>" + row["text"] + "13812345678"} for row in questions]
    zhtk.train(questions[:30], holdout=0).save("old.zhtk")
    zhtk.train(questions[:250], holdout=0).save("new.zhtk")
    save("test.jsonl", marked[250:])
    swap = cli(
        "eval -m old.zhtk -m new.zhtk test.jsonl --errors changes.jsonl --report a.html", env={"LC_ALL": "zh_CN.UTF-8"}
    ).json
    assert swap["verdict"] == "better" and swap["old"] == cli("eval -m old.zhtk test.jsonl").json
    assert swap["delta"] == pytest.approx(swap["new"]["macro_f1"] - swap["old"]["macro_f1"])
    changes = parse(Path("changes.jsonl").read_text(encoding="utf-8"))
    assert len(changes) == swap["fixed"] + swap["broken"]
    assert all(row["pred" if row["change"] == "fixed" else "old_pred"] == row["label"] for row in changes)
    page = Path("a.html").read_text(encoding="utf-8")
    assert "新模型确实更好" in page and "&lt;b&gt;" in page and "<b>" not in page and "1381234" not in page
    back = cli("eval -m new.zhtk -m old.zhtk test.jsonl").json
    assert back["verdict"] == "worse" and back["worse_classes"][0]["new"] < back["worse_classes"][0]["old"]
    assert cli("eval -m new.zhtk -m new.zhtk test.jsonl").json["verdict"] == "no real difference"


def test_each_model_reads_its_own_columns():
    rows = [{"a": row["text"], "b": "无", "label": row["label"]} for row in topical(200, 0)]
    zhtk.train(rows, text_field="b", holdout=0).save("b.zhtk")
    zhtk.train(rows, text_field="a", holdout=0).save("a.zhtk")
    save("test.jsonl", rows)
    swap = cli("eval -m b.zhtk -m a.zhtk test.jsonl").json
    assert swap["old"]["accuracy"] < 0.3 and swap["new"]["accuracy"] > 0.9


def test_drift_finds_a_new_class_and_is_otherwise_quiet():
    def found(rows):
        return detect_drift(model, [Batch("", rows, range(len(rows)))])

    model, draw = zhtk.train(topical(600, 0), steps=""), random.Random(0)
    assert sum(found(topical(1000, seed))["drifted"] for seed in range(1, 7)) <= 1
    new = [{"text": f"疫情 {' '.join(draw.sample(topic_words(0), 3))} 防控"} for _ in range(50)]
    mixed = found(topical(950, 1) + new)
    assert mixed["drifted"] and {"疫情", "防控"} <= set(mixed["candidates"][0]["keywords"])
    assert 50 <= mixed["candidates"][0]["rows"] < 70
    assert not found(topical(950, 1) + new[:1] * 50)["new_words"]["drifted"]
    assert found([row for row in topical(1000, 1) if row["label"] != "t0"])["class_shares"]["drifted"]
    model.save("m.zhtk")
    assert [cli(f"drift -m m.zhtk {flag}", new).status for flag in ("", "--check")] == [0, 3]


def test_every_wording_has_its_chinese():
    def fields(wording):
        return {part[1:3] for part in string.Formatter().parse(wording) if part[1]}

    trees = (ast.parse(path.read_text(encoding="utf-8")) for path in (ROOT / "zhtk" / "report").glob("*.py"))
    calls = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    assert {call.args[0].value for call in calls if ast.unparse(call.func).rpartition(".")[2] == "t"} == CHINESE.keys()
    assert all(fields(english) == fields(chinese) for english, chinese in CHINESE.items())
