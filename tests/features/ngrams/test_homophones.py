"""`linear` and `fasttext` read a pair of characters that they do not know as a known pair of the same sound."""

import numpy as np
import pytest

import zhtk
from zhtk.analysis.explain import Explainer
from zhtk.core.arrays import select_prefix
from zhtk.core.errors import DamagedModelError
from zhtk.core.rows import Rows
from zhtk.io.model_file.state import State

TEXTS = {
    "invoice": ["发票丢了", "要开发票", "发票抬头写错", "电子发票在哪", "补一张发票"],
    "refund": ["申请退款", "退款没到", "怎么退款", "退款要几天", "退款被拒绝"],
    "buy": ["想买股", "买股难", "去买股吧", "能买股么", "不买股"],
    "sell": ["卖房子", "快卖掉", "卖不出", "全都卖", "谁卖的", "别卖了", "卖多少", "卖给他", "卖完啦", "不好卖"],
    "flight": ["飘带脱落", "飘带太长", "红色飘带"],
}
ROWS = [{"text": text, "label": label} for label, texts in TEXTS.items() for text in texts]


@pytest.fixture(scope="module", params=["linear", "fasttext"])
def model(request):
    return zhtk.train(ROWS, request.param, steps="", holdout=0)


def logits(model, *texts):
    return model.classifier.scores(Rows(list(texts))).logits


def are_read_alike(model, text, other):
    return np.allclose(*logits(model, text, other), atol=1e-5)


@pytest.mark.parametrize(("written", "meant"), [("发飘", "发票"), ("罚票呢", "发票呢"), ("我要腿宽", "我要退款")])
def test_homophones_are_read_as_the_known_pair(model, written, meant):
    assert are_read_alike(model, written, meant)


def test_a_character_in_another_known_pair_is_left_alone(model):
    assert not are_read_alike(model, "发飘带", "发票带")


def test_a_character_that_is_common_in_training_is_left_alone(model):
    assert not are_read_alike(model, "卖股", "买股")


def test_a_row_is_corrected_alike_in_any_batch(model):
    texts = ["发", "飘", "", "发飘", "带", "a 腿宽", "宽"]
    alone = np.concatenate([logits(model, text) for text in texts])
    assert np.allclose(logits(model, *texts), alone, atol=1e-5)


def test_a_saved_model_corrects_homophones(model):
    model.save("m.zhtk")
    assert are_read_alike(zhtk.load("m.zhtk"), "发飘", "发票")


def test_a_damaged_table_is_refused(model):
    arrays = model.classifier.state | {"homophones.syllables": model.classifier.state["homophones.syllables"] + 500}
    with pytest.raises(DamagedModelError, match="syllables"):
        model.classifier.check_state(State(arrays), len(TEXTS))


def test_nothing_of_one_text_is_kept_however_often_it_is_repeated():
    secret = {"text": "我在槐荫胡同住院治疗乙肝已经很久", "label": "refund"}
    model = zhtk.train([*ROWS, *[secret] * 5], holdout=0)
    arrays = select_prefix("homophones", model.classifier.state)
    assert not set("槐荫乙肝") & set(map(chr, arrays["pairs"].ravel()))
    assert not arrays["character_counts"][ord("肝") - ord("一") + 1]


def test_a_model_of_another_language_holds_no_table():
    rows = [{"text": f"{word} number {count}", "label": word} for word in ("yes", "no") for count in range(9)]
    assert not select_prefix("homophones", zhtk.train(rows, holdout=0).classifier.state)


def test_explain_gives_a_homophone_the_weight_of_its_correction(model):
    records = [{"text": "发飘"}, {"text": "发票"}]
    Explainer(model).add_explanations(records)
    written, meant = (sum(word["weight"] for word in record["explanation"]["words"]) for record in records)
    assert written == pytest.approx(meant, abs=1e-3)
