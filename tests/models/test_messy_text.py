"""The default models give the same answer to a text in Traditional characters, or with greetings around it."""

import numpy as np
import opencc
import pytest
from helpers import write_vectors

import zhtk
from zhtk.analysis.explain import Explainer
from zhtk.core import disk_list
from zhtk.core.arrays import pack_json
from zhtk.core.errors import DataError
from zhtk.core.rows import Rows
from zhtk.models.greetings import without_greetings
from zhtk.text.greetings import built_in_greetings

TO_TRADITIONAL = opencc.OpenCC("s2tw").convert
DISHES = "米饭 面条 饺子 豆浆 鸡腿 牛肉 青菜 炒蛋 包子 馄饨 烧鸭 凉皮".split()  # noqa: SIM905


def polite(text):
    return f"喂，师傅您好，跟您请教个问题哈，{text}。有劳了，多谢！"


@pytest.fixture(params=["linear", "fasttext", "wordvec", "semantic"])
def model(request, questions):
    settings = {}
    if request.param == "wordvec":
        settings["vectors"] = write_vectors("words.vec", set(polite("".join(row["text"] for row in questions))))
    if request.param == "semantic":
        settings["checkpoint"] = str(request.getfixturevalue("checkpoints")["bert"])
    zhtk.train(questions[:120], request.param, settings=settings, holdout=0).save("m.zhtk")
    return zhtk.load("m.zhtk")


def probabilities(model, texts):
    return model.probabilities([{"text": text} for text in texts])[0]


def test_messy_texts_get_the_same_answer(model, questions):
    texts = [row["text"].rstrip("?？。") for row in questions[120:140]]
    expected = probabilities(model, texts)
    for change in TO_TRADITIONAL, polite, "@税务局{}".format, "@客服 {}".format:
        assert probabilities(model, map(change, texts)) == pytest.approx(expected, abs=1e-3)


def test_greetings_are_explained_with_no_weight(model):
    records = [{"text": "发票丢了"}, {"text": polite("发票丢了")}]
    Explainer(model).add_explanations(records, towards=0)
    plain, greeted = (record["explanation"] for record in records)
    assert greeted["total"] == pytest.approx(plain["total"], abs=1e-3)
    assert "".join(word["word"] for word in greeted["words"]).startswith("喂,师傅您好")
    assert [word for word in greeted["words"] if word["weight"]] == [word for word in plain["words"] if word["weight"]]


def test_a_model_of_traditional_rows_reads_simplified_text(questions):
    traditional = [row | {"text": TO_TRADITIONAL(row["text"])} for row in questions[:120]]
    texts = [row["text"] for row in questions[120:140]]
    expected = probabilities(zhtk.train(questions[:120], holdout=0), texts)
    assert probabilities(zhtk.train(traditional, holdout=0), texts) == pytest.approx(expected, abs=0.02)


def test_a_greeting_alone_can_be_a_class(questions):
    chat = [{"text": text, "label": "chat"} for text in ("你好", "你好啊", "您好", "在吗", "你好，在吗", "您好呀")]
    model = zhtk.train([row | {"label": str(row["label"])} for row in questions[:120]] + chat, holdout=0)
    assert model.predict("你好呀")["pred"] == "chat"
    assert model.predict(f"你好呀，{questions[0]['text']}")["pred"] == str(questions[0]["label"])


def test_thanks_count_where_the_rows_show_that_they_do():
    good = [{"text": f"您好，{dish}送到了，谢谢", "label": "good"} for dish in DISHES]
    bad = [{"text": f"您好，{dish}送到了", "label": "bad"} for dish in DISHES]
    model = zhtk.train(good + bad, holdout=0)
    assert [row["pred"] for row in model.predict(["汤送到了，谢谢", "汤送到了"])] == ["good", "bad"]
    assert model.classifier.greetings.remove("您好,汤到了,谢谢") == "汤到了,谢谢"


def test_an_apology_decides_only_where_the_message_does_not():
    requests = "还没送到", "不要放辣", "可以退款"
    rows = [{"text": dish + request, "label": request} for dish in DISHES for request in requests]
    rows += [row | {"text": f"不好意思，{row['text']}"} for row in rows[:7]] * 2
    rows += [{"text": f"{dish}，对不起", "label": "apology"} for dish in DISHES[:8]]
    rows += [{"text": f"{dish}{end}", "label": "chat"} for dish in DISHES for end in "好吃 不错 还行 挺香".split()]  # noqa: SIM905
    zhtk.train(rows, holdout=0).save("m.zhtk")
    model = zhtk.load("m.zhtk")
    assert [row["pred"] for row in model.predict(["抱歉，米饭", "抱歉，米饭可以退款"])] == ["apology", "可以退款"]

    records = [{"text": "米饭"}, {"text": "您好，抱歉，米饭"}]
    Explainer(model).add_explanations(records, towards=model.labels.index("apology"))
    plain, sorry = (record["explanation"] for record in records)
    weights = {word["word"]: word["weight"] for word in sorry["words"]}
    assert weights["您好"] == 0 < weights["抱歉"] == pytest.approx(sorry["total"] - plain["total"], abs=1e-3)


def test_rows_on_disk_lose_their_greetings_too(monkeypatch):
    monkeypatch.setattr(disk_list, "MAX_IN_MEMORY", 2)
    builder = disk_list.LargeListBuilder()
    builder.extend(["你好,发票", "退税"] * 300)
    texts = without_greetings(built_in_greetings(), Rows(builder.finish())).texts
    assert isinstance(texts, disk_list.DiskList) and list(texts) == ["发票", "退税"] * 300


@pytest.mark.parametrize("vocabulary", [[], {}, {"": "P"}, {"你好": "?"}, {"你好": []}])
def test_a_damaged_vocabulary_is_refused(vocabulary, model_file):
    model = zhtk.load(model_file)
    model.classifier.state["greetings"] = np.array(pack_json(vocabulary))
    model.save("m.zhtk")
    with pytest.raises(DataError, match="greetings"):
        zhtk.load("m.zhtk")


@pytest.mark.parametrize("words", [[], {"谢谢": 7}, {"谢谢": "0"}])
def test_damaged_polite_weights_are_refused(words, model_file):
    model = zhtk.load(model_file)
    model.classifier.state["polite_words"] = np.array(pack_json(words))
    model.save("m.zhtk")
    with pytest.raises(DataError, match="polite"):
        zhtk.load("m.zhtk")
