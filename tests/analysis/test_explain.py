import os

import numpy as np
import pexpect
import pytest
from helpers import ZHTK, cli

import zhtk
from zhtk.analysis.explain import Explainer

TEXT = "你好，请问 iPhone15 的发票发票丢了怎么办？"


def explained(model, texts):
    records = [{"text": text} for text in texts]
    Explainer(model).add_explanations(records)
    return [record["explanation"] for record in records]


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        *((kind, None) for kind in ("linear", "fasttext", "lr", "svm", "nb", "dmnb", "vw")),
        ("linear", ""),
        ("svm", "seg | stop | vectorize --char-ngrams 1-3 --word-ngrams 2"),
        ("lr", "vectorize --char-ngrams 2"),
    ],
)
def test_the_weights_of_a_linear_kind_add_up_to_its_score(kind, steps, questions):
    model = zhtk.train(questions, kind, steps=steps)
    texts = [TEXT, "", *(row["text"] for row in questions[:20])]
    found = explained(model, texts)
    assert found[1] is None
    rows = model.prepare([{"text": text} for text in texts])
    scores = model.classifier.message_scores(rows).logits.astype(float) * model.calibration.inverse_temperature
    for one, gains in zip(found[:1] + found[2:], np.delete(scores - scores[1], 1, axis=0), strict=True):
        at = model.labels.index(one["label"])
        assert one["method"] == "exact"
        total = sum(word["weight"] for word in one["words"])
        assert total == pytest.approx(gains[at] - np.delete(gains, at).mean(), abs=0.01)
    assert max(found[0]["words"], key=lambda word: word["weight"])["word"] in ("发票", "丢")


def test_each_word_gets_its_own_features(questions):
    model = zhtk.train(questions, "lr", steps="seg | vectorize --method count")
    alone = {word: explained(model, [word])[0] for word in ("发票", "社保")}
    records = [{"text": "社保 鑫燚 发票 发票"}]
    Explainer(model).add_explanations(records, model.labels.index(alone["发票"]["label"]))
    weights = [word["weight"] for word in records[0]["explanation"]["words"]]
    assert weights[0] < 0 == weights[1]
    assert weights[2] == weights[3] == pytest.approx(alone["发票"]["words"][0]["weight"], abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "steps"),
    [("knn", None), ("rf", None), ("rules", None), ("textcnn", None), ("svm", "seg | vectorize --method hash")],
)
def test_the_rest_leave_words_out(kind, steps, questions):
    model = zhtk.train(questions, kind, steps=steps, settings={"epochs": 8} if kind == "textcnn" else {})
    (found,) = explained(model, ["我的发票呢"])
    assert found["method"] == "omission"
    assert max(found["words"], key=lambda word: word["weight"])["word"] == "发票"


def test_a_long_text_takes_a_bounded_number_of_predictions(questions, monkeypatch):
    model, asked = zhtk.train(questions, "knn"), []
    scores = model.classifier.scores
    monkeypatch.setattr(model.classifier, "scores", lambda rows: asked.append(len(rows)) or scores(rows))
    assert len(explained(model, ["发票丢了" * 1000])[0]["words"]) == 3000
    assert sum(asked) < 100


@pytest.mark.parametrize("kind", ["linear", "fasttext", "knn"])
def test_with_no_text_it_lists_each_classes_words(kind, questions):
    zhtk.train(questions, kind).save("m.zhtk")
    words = {one["label"]: [word["word"] for word in one["words"]] for one in cli("explain -m m.zhtk").records}
    assert len(words) == 10
    assert {"社保", "医保"} & set(words["社保缴费"])


def test_a_model_keeps_no_number_and_no_word_of_one_row(questions):
    rows = [*questions, *({"text": text, "label": "社保缴费"} for text in ("李雷 13800138000", "电话 13800138000"))]
    kept = zhtk.train(rows).common_words.tobytes().decode()
    assert "社保" in kept and "李雷" not in kept and "138" not in kept


def test_colours_on_a_terminal_and_json_in_a_pipe(model_file):
    words = ["explain", "-m", str(model_file), "--text", "发票丢了\x1b[2J"]
    shown = pexpect.run(" ".join([*ZHTK, *words]), env=os.environ | {"TERM": "xterm", "NO_COLOR": ""}).decode()
    assert "\x1b[1;30;42m丢" in shown and "\x1b[2J" not in shown
    record = cli([*words, "--label", "社保缴费"]).json
    assert record["pred"] != record["explanation"]["label"] == "社保缴费"
    assert record["explanation"]["words"][0]["weight"] < 0
