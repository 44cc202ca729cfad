"""`linear` on long texts in many small classes, where repeats matter and most n-grams are noise."""

import numpy as np
import pytest

import zhtk
from zhtk.core.arrays import segment_sums
from zhtk.core.rows import Rows

CLASSES = 40
CHARACTERS = np.array([chr(0x4E00 + point) for point in range(1500)])
WORDS = ["".join(pair) for pair in np.random.default_rng(0).choice(CHARACTERS, (3000, 2))]


def abstracts(each, seed):
    """Words of a Zipf distribution that all classes share, and a few of the class's own."""
    random, shares = np.random.default_rng(seed), 1 / np.arange(1, len(WORDS) + 1)
    made = []
    for label in [*range(CLASSES)] * each:
        shared = random.choice(len(WORDS), 100, p=shares / shares.sum())
        own = 1000 + 20 * label + random.choice(20, 5)
        places = random.permutation([*shared, *own, *own])
        made.append({"text": "".join(WORDS[place] for place in places), "label": label})
    return made


@pytest.fixture(params=["dense", "sparse"])
def table(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr("zhtk.models.classical.linear._MAX_DENSE_CLASSES", 1)


def test_the_words_of_a_small_class_are_found_among_the_noise():
    answers = zhtk.train(abstracts(10, 1), holdout=0).predict(abstracts(10, 2))
    assert np.mean([row["pred"] == row["label"] for row in answers]) > 0.75


@pytest.mark.usefixtures("table")
def test_repeats_tell_apart_texts_with_the_same_ngrams():
    def text(cats, dogs):
        return " ".join(["cat"] * cats + ["dog"] * dogs)

    rows = [{"text": text(many, 3), "label": "cat"} for many in range(10, 30)]
    rows += [{"text": text(3, many), "label": "dog"} for many in range(10, 30)]
    answers = zhtk.train(rows, holdout=0).predict([text(300, 4), text(4, 300)])
    assert [row["pred"] for row in answers] == ["cat", "dog"]


@pytest.mark.usefixtures("table")
def test_repeats_are_saved_explained_and_scored_alike_in_any_batch():
    model, new = zhtk.train(abstracts(3, 1), holdout=0), abstracts(1, 2)[:5]
    model.save("m.zhtk")
    assert [zhtk.load("m.zhtk").predict([row])[0] for row in new] == model.predict(new)
    kind, rows = model.classifier, Rows([row["text"] for row in new])
    entries, weights = kind.linear_terms(rows)[:2]
    sums = segment_sums(weights(entries.indices) * entries.values[:, None], entries.indptr)
    assert sums + kind.state["bias"] == pytest.approx(kind.scores(rows).logits, abs=1e-3)


@pytest.mark.parametrize("kind", ["textcnn", "wcam", "bert", "chinesebert"])
def test_all_of_a_long_text_counts(checkpoints, kind):
    settings = {"checkpoint": str(checkpoints[kind]), "lr": 3e-3} if kind in checkpoints else {"dim": 16}
    rows = [{"text": f"{name}怎么{end}", "label": name} for end in "办理开缴" * 5 for name in ("发票", "社保")]
    model = zhtk.train(rows, kind, settings=settings | {"epochs": 30, "max_length": 16}, holdout=0)
    answers = model.predict(["怎么办理" * 5 + row["text"] * 10 for row in rows[:2]])
    assert [row["pred"] for row in answers] == ["发票", "社保"]
