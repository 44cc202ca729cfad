"""A class with very few rows is learnt, and does not draw the texts of other classes."""

import random

import numpy as np

import zhtk
from zhtk.core.rows import Rows
from zhtk.models.classical import linear

NAMES = "春夏秋冬山水花月风云星海江河湖林雨雪天光红蓝金银"


def requests(count):
    """Return rows of two large classes. Each text has a made-up name in it."""
    draw = random.Random(0)
    wordings = {"play": ["播放{}", "来一首{}", "我想听{}", "{}"], "route": ["导航到{}", "我要去{}", "{}怎么走"]}
    labels = draw.choices(list(wordings), k=count)
    return [
        {"text": draw.choice(wordings[label]).format("".join(draw.sample(NAMES, 3))), "label": label}
        for label in labels
    ]


def test_fasttext_learns_a_class_of_five_rows_among_thousands():
    tiny = [
        {"text": text, "label": "back"} for text in ("上一首", "播放上一首", "来上一首", "我想听上一首", "再上一首")
    ]
    model = zhtk.train(requests(15_000) + tiny, "fasttext", steps="", holdout=0, settings={"check_labels": False})
    texts = ["我想听上一首吧", "播放上一首歌", "来一首秋雨星", "播放一首山海"]
    assert [row["pred"] for row in model.predict(texts)] == ["back", "back", "play", "play"]


def lead_of_one_row_class(text):
    """Return how far `linear` puts a class of one row ahead of the others, for this text."""
    model = zhtk.train([*requests(200), {"text": "把歌关掉", "label": "stop"}], steps="", holdout=0)
    logits = model.classifier.scores(Rows([text])).logits[0]
    stop = model.labels.index("stop")
    return logits[stop] - np.delete(logits, stop).max()


def test_one_shared_character_does_not_decide_for_a_class_of_one_row():
    assert lead_of_one_row_class("把酒问青") < 0 < lead_of_one_row_class("关掉歌")


def test_balance_favours_a_class_of_one_row_only_so_far(monkeypatch):
    limited = lead_of_one_row_class("鱼儿")
    monkeypatch.setattr(linear, "_MIN_BALANCED_SIZE", 0)
    assert limited < lead_of_one_row_class("鱼儿") < 0
