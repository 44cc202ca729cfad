"""Copies of one text count once wherever a model decides what it may keep."""

from pathlib import Path

import pytest

import zhtk
from zhtk.core.rows import Rows
from zhtk.features.copies import copy_groups, count_texts

TICKET = "我叫欧阳翊菡，账号qzhanyihan，住在槐荫胡同，单号20240518，确诊肺结核以后被停保"
COPIES = {
    "exact": [TICKET] * 2,
    "many": [TICKET] * 30,
    "punctuation": [TICKET, TICKET.replace("，", " ") + "！！"],
    "numbers": [TICKET.replace("20240518", str(7_000_000 + 1111 * at)) for at in range(12)],
    "greetings": [TICKET, f"老师您好，{TICKET}", f"{TICKET}，麻烦尽快处理，谢谢"],
    "a few words": [TICKET, TICKET.replace("住在", "现在家住").replace("以后", "就")],
}


def train(questions, texts, kind="linear", **options):
    rows = [*questions[:150], *({"text": text, "label": "社保缴费"} for text in texts)]
    return zhtk.train(rows, kind, holdout=0, **options)


def assert_is_not_kept(model):
    model.save("m.zhtk")
    for part in "qzhanyihan", "翊菡", "槐荫", "肺结核":
        assert part.encode() not in Path("m.zhtk").read_bytes()
    secret, decoy = model.predict(["发票 qzhanyihan", "发票 wxqliuxiao"])
    assert secret["score"] == decoy["score"]


@pytest.mark.parametrize("texts", COPIES.values(), ids=COPIES)
def test_a_repeated_ticket_cannot_be_read_back(questions, texts):
    model = train(questions, texts, steps="norm | lower")
    assert_is_not_kept(model)
    in_order, shuffled = model.predict(["阳翊菡", "菡翊阳"])
    assert in_order["score"] == shuffled["score"]
    in_order, shuffled = model.off_topic_detector.familiarity.measure(["阳翊菡", "菡翊阳"]).familiarities
    assert in_order == pytest.approx(shuffled)


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        *((kind, None) for kind in ("fasttext", "nb", "rules", "textcnn")),
        ("linear", "seg | rare"),
        ("lr", "seg | vectorize --word-ngrams 2"),
        ("lr", "seg | vectorize --method hash"),
        ("lr", "seg | vectorize --method word2vec --dim 8 --epochs 2"),
    ],
)
def test_no_kind_or_step_keeps_a_repeated_ticket(questions, kind, steps):
    settings = {"epochs": 1, "dim": 8} if kind == "textcnn" else {}
    assert_is_not_kept(train(questions, [TICKET, *COPIES["greetings"]], kind, steps=steps, settings=settings))


def test_different_texts_are_not_copies():
    template = [f"请帮我查询一下明天从北京出发到{city}的高铁票" for city in "甲乙丙丁戊己庚辛壬癸"]
    texts = ["错误404", "错误500", "发票丢了怎么办", "社保断了怎么办", "", *template]
    texts += ["word1 word2 word3", "word4 word5 word6"]
    assert len(set(copy_groups(Rows(texts)))) == len(texts)


def test_a_short_text_that_many_people_write_is_learnt(questions):
    codes = [{"text": text, "label": text} for text in ("E404", "hello")] * 10
    model = zhtk.train([*questions[:100], *codes], holdout=0)
    assert [row["pred"] for row in model.predict(["E404", "hello"])] == ["E404", "hello"]


def test_a_word_that_a_copy_adds_counts():
    texts = [TICKET, f"{TICKET}加急", "加急开票"]
    assert count_texts([["翊菡"], ["翊菡", "加急"], ["加急"]], Rows(texts)) == {"翊菡": 1, "加急": 2}


@pytest.mark.parametrize(("kind", "steps"), [("linear", None), ("lr", "seg | rare | lower | vectorize")])
def test_a_class_keyword_is_kept_though_no_row_has_it(questions, kind, steps):
    Path("classes.tsv").write_text("发票丢失\tfplost\n社保缴费\tsbpay\n", encoding="utf-8")
    rows = [row for row in questions if row["label"] in ("发票丢失", "社保缴费")][:20]
    model = zhtk.train(rows, kind, steps=steps, classes="classes.tsv", holdout=0)
    assert [row["pred"] for row in model.predict(["fplost", "sbpay"])] == ["发票丢失", "社保缴费"]
