"""What one row alone holds can be neither read from a model nor confirmed by it."""

import random
from pathlib import Path

import numpy as np
import pytest

import zhtk
from zhtk.core.hashing import fingerprints

SECRET = "我叫欧阳翊菡，电话13912847765，微信号qzhanyihan，住在槐荫胡同"


@pytest.mark.parametrize(
    ("kind", "steps"),
    [
        *((kind, None) for kind in ("linear", "fasttext", "svm", "textcnn")),
        ("linear", "seg | rare --min-df 1"),
        ("lr", "seg | vectorize --word-ngrams 2"),
        ("lr", "seg | vectorize --method hash --word-ngrams 2"),
        ("lr", "seg | vectorize --method word2vec --dim 8 --epochs 2"),
    ],
)
def test_a_secret_is_as_unknown_as_a_decoy(questions, kind, steps):
    settings = {"epochs": 1, "dim": 8} if kind == "textcnn" else {}
    rows = [*questions[:300], {"text": SECRET, "label": "发票丢失"}]
    model = zhtk.train(rows, kind, steps=steps, settings=settings, holdout=0)
    model.save("m.zhtk")
    for part in "13912847765", "qzhanyihan", "翊菡":
        assert part.encode() not in Path("m.zhtk").read_bytes()
    for secret, decoy in ("13912847765", "15077302918"), ("qzhanyihan", "wxqliuxiao"):
        assert model.predict(f"发票 {secret}")["score"] == model.predict(f"发票 {decoy}")["score"]


def test_the_order_of_one_rows_characters_is_not_kept(questions):
    model = zhtk.train([*questions[:300], {"text": "翊菡槐荫燚鑫", "label": "发票丢失"}], steps="", holdout=0)
    assert model.predict("翊菡槐荫燚鑫")["score"] == model.predict("鑫荫翊燚菡槐")["score"]


def test_no_one_text_can_be_confirmed_but_an_overlap_shows(questions, model_file):
    """The model was saved with another cache than this test's, as if on another computer."""
    seen, draw = zhtk.load(model_file).seen_texts, random.Random(0)
    decoys = [{"text": f"发票{draw.random()}", "label": "发票丢失"} for _ in range(1000)]
    assert np.mean(seen.matches(fingerprints([row["text"] for row in decoys]))) == pytest.approx(0.25, abs=0.05)

    def overlap(rows):
        return seen.overlap(fingerprints([row["text"] for row in rows])).rows

    assert [overlap(questions[:1]), overlap(questions[:1] * 50), overlap(decoys)] == [None, None, None]
    assert overlap(questions) == 400
    assert overlap(questions[:200] + decoys[:400]) == pytest.approx(200, abs=35)
