import numpy as np
import pytest
from helpers import cli, topic_words, topical, write_vectors

import zhtk
from zhtk.runtime.notes import note_handler
from zhtk.training.weak_labels.label_names import describing_names

STEPS = "seg --mode space"
# Each name holds 20 of its topic's 60 words, so it teaches words that a few rows lack.
NAMES = {f"t{topic}": " ".join(topic_words(topic)[:20]) for topic in range(4)}
FEW, TEST = topical(24, 1), topical(400, 3)


def renamed(rows, names):
    return [row | {"label": names[row["label"]]} for row in rows]


def train_with_notes(rows, kind="linear", **options):
    notes = []
    with note_handler(notes.append):
        model = zhtk.train(rows, kind, steps=STEPS, holdout=0, **options)
    return model, any("labels' own words" in note for note in notes)


def accuracy(model, rows):
    return np.mean([row["pred"] == row["label"] for row in model.predict(rows)])


@pytest.mark.parametrize("kind", ["linear", "fasttext"])
def test_labels_that_are_words_describe_their_classes(kind):
    with_words, is_noted = train_with_notes(renamed(FEW, NAMES), kind)
    with_codes, is_noted_for_codes = train_with_notes(FEW, kind)
    assert is_noted and not is_noted_for_codes
    assert accuracy(with_words, renamed(TEST, NAMES)) > accuracy(with_codes, TEST) + 0.05
    assert with_words.training["rows"] == len(FEW)


def test_wordvec_uses_the_names_and_a_textbook_kind_does_not():
    rows = renamed(FEW, NAMES)
    assert train_with_notes(rows, "wordvec", settings={"vectors": write_vectors("words.vec")})[1]
    assert not train_with_notes(rows, "nb")[1]


def test_names_that_do_not_match_the_texts_are_not_used():
    misleading = {f"t{topic}": NAMES[f"t{(topic + 1) % 4}"] for topic in range(4)}
    assert not train_with_notes(renamed(FEW, misleading))[1]


def test_names_describe_tags_too():
    rows = [row | {"label": [row["label"]]} for row in renamed(topical(60, 1), NAMES)]
    rows.append({"text": rows[0]["text"] + " " + rows[1]["text"], "label": rows[0]["label"] + rows[1]["label"]})
    assert train_with_notes(rows)[1]


def test_codes_opposites_and_catch_alls_describe_nothing():
    assert describing_names(["1", "A2", "甲", "乙"], 40) is None
    assert describing_names(["好评", "差评"], 40) is None
    labels = ["发票##丢失", "发票##其他", "社保", "其他问题", "other"]
    assert describing_names(labels, 40) == ["发票 丢失", "发票", "社保", "", ""]
    assert describing_names(labels, 4000) is None


def test_grid_uses_the_names_as_train_does():
    def score(rows):
        (cell,) = cli("grid --steps seg --model linear", rows).records
        return cell["macro_f1"]

    assert score(renamed(FEW, NAMES)) > score(FEW) + 0.05
