"""Beyond a few hundred classes, `linear` keeps a sparse table and `fasttext` samples the classes."""

import random
from pathlib import Path

import pytest

import zhtk
from zhtk import UsageError
from zhtk.analysis.explain import Explainer

pytestmark = pytest.mark.slow

CLASSES = 400
OWN = [[chr(0x4E00 + point) for point in random.Random(label).sample(range(2000), 5)] for label in range(CLASSES)]


def rows(each, seed, labels_a_row=1):
    draw, made = random.Random(seed), []
    for first in [*range(CLASSES)] * each:
        labels = sorted({first, *draw.sample(range(CLASSES), labels_a_row - 1)})
        text = "".join(character for label in labels for character in draw.sample(OWN[label], 3))
        made.append({"text": f"请问{text}吗", "label": labels if labels_a_row > 1 else first})
    return made


@pytest.mark.parametrize("kind", ["linear", "fasttext"])
@pytest.mark.parametrize("labels_a_row", [1, 2])
def test_learns_saves_and_loads(kind, labels_a_row):
    model = zhtk.train(rows(8, 0, labels_a_row), kind)
    model.save("m.zhtk")
    answers = model.predict(new := rows(1, 1, labels_a_row))
    assert zhtk.load("m.zhtk").predict(new) == answers
    guesses = [sorted(row["pred"]) if labels_a_row > 1 else row["pred"] for row in answers]
    assert sum(guess == row["label"] for guess, row in zip(guesses, new, strict=True)) > 0.7 * CLASSES


def test_the_sparse_table_is_small_and_explains_exactly():
    model = zhtk.train(rows(8, 0))
    model.save("m.zhtk")
    assert Path("m.zhtk").stat().st_size < model.classifier.feature_count * CLASSES / 4
    Explainer(model).add_explanations(records := rows(1, 1)[:5])
    for found in (record["explanation"] for record in records):
        assert found["method"] == "exact"
        assert sum(word["weight"] for word in found["words"]) == pytest.approx(found["total"], abs=0.01)


def test_scoring_in_shares_counts_every_row(monkeypatch):
    whole = zhtk.train(rows(8, 0)).valid
    monkeypatch.setattr("zhtk.training.held_out.MAX_LOGITS", 50 * CLASSES)
    assert zhtk.train(rows(8, 0)).valid["classes"] == whole["classes"]


def test_settings_keep_their_meaning_with_many_classes():
    characters = [chr(0x4E00 + at) for at in range(260)]
    rows = [{"text": c + ending, "label": c} for c in characters for ending in "吗呢"]
    rows += [{"text": characters[0] + chr(0x6000 + at) + "吗", "label": characters[0]} for at in range(50)]
    plain, balanced = (zhtk.train(rows, settings={"balance": b}, holdout=0).predict("吗") for b in (0, 5))
    assert plain["pred"] == characters[0] != balanced["pred"]
    with pytest.raises(UsageError, match="no C beyond 250"):
        zhtk.train(rows, settings={"C": 2})
