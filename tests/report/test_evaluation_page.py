"""What the page of `eval --report` tells someone who must decide."""

import html
import json
import random
import re
from pathlib import Path

import pytest
from helpers import jsonl, topical

import zhtk
from zhtk.commands.main import run
from zhtk.evaluation import metrics
from zhtk.report.evaluation_sentences import format_percent


@pytest.fixture
def evaluate(capfd):
    """Return a function that runs `eval` on rows, and returns its JSON and the text of its page."""

    def evaluate(words, rows, language="en"):
        Path("test.jsonl").write_text(jsonl(rows), encoding="utf-8")
        capfd.readouterr()
        assert run(["eval", "test.jsonl", "--report", "page.html", "--lang", language, *words.split()]) == 0
        body = Path("page.html").read_text(encoding="utf-8").partition("</style>")[2]
        return json.loads(capfd.readouterr().out), html.unescape(re.sub("<[^>]*>", " ", body))

    return evaluate


def save_model(path, rows):
    Path(path).parent.mkdir(exist_ok=True)
    zhtk.train(rows, steps="", holdout=0).save(path)


def test_a_model_that_was_trained_on_the_test_rows_wins_no_verdict(evaluate):
    draw = random.Random(0)
    rows = [row | {"label": f"t{draw.randrange(4)}"} for row in topical(120, 0)]
    save_model("may/model.zhtk", rows[:80])
    save_model("june/model.zhtk", topical(200, 1))
    for test_rows in rows[:80], rows:
        swap, page = evaluate("-m may/model.zhtk -m june/model.zhtk", test_rows)
        assert swap["p"] < 0.05 and (swap["verdict"], swap["reason"]) == ("no verdict", "train_overlap")
        assert "No verdict" in page and "really" not in page and swap["warnings"][0] in page
        assert swap["warnings"][0].startswith("Old model: The model was trained on 80 of")
    assert str(Path("may/model.zhtk")) in page and str(Path("june/model.zhtk")) in page


def test_a_few_training_rows_leave_a_clear_verdict_standing(evaluate):
    save_model("old.zhtk", topical(12, 0))
    save_model("new.zhtk", topical(400, 1))
    swap, page = evaluate("-m old.zhtk -m new.zhtk", topical(150, 2) + topical(3, 1))
    assert (swap["verdict"], swap["without_overlap"]["rows"]) == ("better", 150)
    assert "New model: The model was trained on 3 of these 153 rows" in page


def test_a_model_with_other_labels_is_no_rival(evaluate):
    save_model("old.zhtk", [row | {"label": "x" + row["label"]} for row in topical(100, 0)])
    save_model("new.zhtk", topical(600, 1))
    swap, page = evaluate("-m old.zhtk -m new.zhtk", topical(40, 2), "zh")
    assert (swap["verdict"], swap["reason"], swap["delta_ci"][1]) == ("no verdict", "unseen_labels", 1)
    assert "无法下结论" in page and "旧模型：模型没有学过这些类别" in page


def test_four_changed_rows_decide_nothing(evaluate):
    swapped = [row | {"label": f"t{(int(row['label'][1]) + 1) % 4}"} for row in topical(400, 0)]
    save_model("old.zhtk", swapped)
    save_model("new.zhtk", topical(400, 1))
    swap, _ = evaluate("-m old.zhtk -m new.zhtk", topical(4, 2))
    assert (swap["fixed"], swap["verdict"]) == (4, "no real difference")


def test_rows_labelled_to_the_upper_level_compare_two_models_at_that_level(evaluate):
    def with_paths(rows):
        return [row | {"label": f"{'ab'[at % 4 // 2]}##{row['label']}"} for at, row in enumerate(rows)]

    save_model("old.zhtk", with_paths(topical(8, 0)))
    save_model("new.zhtk", with_paths(topical(400, 1)))
    swap, _ = evaluate(
        "-m old.zhtk -m new.zhtk", [row | {"label": row["label"][0]} for row in with_paths(topical(99, 2))]
    )
    assert swap["verdict"] == "better"
    assert swap["delta"] == pytest.approx(swap["new"]["macro_f1"] - swap["old"]["macro_f1"])


def test_the_weakest_class_has_examples_however_rare_its_mistakes(evaluate, monkeypatch):
    monkeypatch.setattr(metrics, "_MAX_CONFUSIONS", 16)
    rows = [{"text": "稀有的例子", "label": "rare##one", "pred": "big##0"}]
    for number in range(20):
        rows += [{"text": "对", "label": f"big##{number}", "pred": f"big##{number}"}] * 20
        rows += [{"text": "错", "label": f"big##{number}", "pred": f"big##{(number + 1) % 20}"}] * 2
    _, page = evaluate("", rows)
    assert "稀有的例子" in page and "rare › one" in page and "##" not in page


def test_figures_are_readable(evaluate):
    draw = random.Random(0)
    scores = [round(draw.random(), 6) for _ in range(2000)]
    rows = [{"text": "问", "label": "a", "pred": "a" if score > 0.6653 else "b", "score": score} for score in scores]
    result, page = evaluate("--precision 0.995", rows)
    assert result["at_precision"]["threshold"] == 0.67 and "threshold of 0.67," in page
    assert "No threshold makes 99.5% of" in evaluate("--precision 0.995", [row | {"pred": "b"} for row in rows])[1]
    assert [format_percent(value) for value in (1, 0.9996, 0.5, 0.0004, 0)] == [
        "100.0%",
        "99.96%",
        "50.0%",
        "0.04%",
        "0.0%",
    ]


def test_off_topic_rows_are_translated_and_their_mistakes_shown(evaluate):
    save_model("m.zhtk", topical(100, 0))
    stray = topical(1, 5)[0]["text"]
    Path("chat.txt").write_text(f"今天天气不错\n{stray}\n", encoding="utf-8")
    _, page = evaluate("-m m.zhtk --off-topic chat.txt --threshold 0.25", topical(40, 1), "zh")
    assert "（无关文本）" in page and "off-topic" not in page and stray in page


def test_to_predict_the_off_topic_class_is_to_reject(evaluate):
    pairs = [("a", "a"), ("a", "x"), ("x", "x"), ("x", "a")]
    result, _ = evaluate("--off-topic x --threshold 0.5", [{"label": a, "pred": b, "score": 0.9} for a, b in pairs])
    assert {"threshold": 0.5, "coverage": 0.5, "accuracy": 0.5} in result["coverage"]
    assert (result["off_topic"]["rejected"], result["off_topic"]["kept"]) == (0.5, 0.5)
