import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, topical, write_vectors

import zhtk
from zhtk.core.hashing import fingerprints
from zhtk.training.weak_labels import semi


def unlabelled(rows):
    return [{"text": row["text"]} for row in rows]


def accuracy(model, rows):
    return np.mean([row["pred"] == row["label"] for row in model.predict(rows)])


FEW, MANY, TEST = topical(32, 1), topical(1500, 2), topical(400, 3)


@pytest.mark.parametrize("method", ["self", "co", "graph", "em"])
@pytest.mark.parametrize("kind", ["linear", "nb"])
def test_unlabelled_rows_help(kind, method):
    model = zhtk.train(FEW + unlabelled(MANY), kind, steps="seg --mode space", semi=method)
    assert accuracy(model, TEST) > accuracy(zhtk.train(FEW, kind, steps="seg --mode space"), TEST) + 0.1
    found = model.training["semi"]
    assert found["kept"] and found["unlabelled"] == 1500
    assert found["with"]["macro_f1"] == model.valid["macro_f1"] > found["without"]["macro_f1"]
    assert model.valid["rows"] == model.training["rows"] == 32


@pytest.mark.parametrize("method", ["self", "co", "graph", "em"])
def test_wordvec_guesses_with_its_vectors(method):
    # Rows of one word each share too few n-grams to guess from.
    def first_words(rows):
        return [row | {"text": row["text"].split()[0]} for row in rows]

    rows, test = first_words(topical(60, 1)) + unlabelled(first_words(MANY[:400])), first_words(TEST)
    options = {"steps": "seg --mode space", "settings": {"vectors": write_vectors("words.vec")}, "holdout": 0}
    alone = accuracy(zhtk.train(rows, "wordvec", **options), test)
    assert accuracy(zhtk.train(rows, "wordvec", semi=method, **options), test) > alone - 0.05


def test_harmful_guesses_are_dropped(monkeypatch):
    def misleading(plan, examples):
        wrong = {row["text"]: (int(row["label"][1]) + 1) % 4 for row in MANY}
        return replace(examples, classes=np.array(list(map(wrong.get, examples.rows.texts, examples.classes))))

    monkeypatch.setattr(semi, "label_unlabelled_rows", misleading)
    model = zhtk.train(FEW + unlabelled(MANY), steps="", semi="em")
    assert not model.training["semi"]["kept"]
    alone = zhtk.train(FEW, steps="")
    assert [row["pred"] for row in model.predict(TEST)] == [row["pred"] for row in alone.predict(TEST)]


def test_train_counts_the_rows_that_it_leaves_out():
    result = cli("train", FEW + unlabelled(MANY))
    assert (result.json["rows"], result.json["unlabelled"]) == (32, 1500)
    assert "1,500 unlabelled rows" in result.err and "--semi" in result.err
    assert "nothing to add" in cli("train --semi self", FEW).err
    assert cli("seg --mode space | vectorize | train --model svm --semi graph", FEW + unlabelled(MANY)).json["semi"][
        "kept"
    ]


@pytest.mark.parametrize("kind", ["linear", "fasttext", "svm"])
def test_a_student_learns_what_its_teacher_knows(kind):
    zhtk.train(topical(1000, 4), "nb").save("teacher.zhtk")
    run = cli(f"train --model {kind} --teacher teacher.zhtk --holdout 0.5", FEW + unlabelled(MANY)).json
    assert run["teacher"]["with"]["macro_f1"] > run["teacher"]["without"]["macro_f1"]
    assert accuracy(zhtk.load(run["model"]), TEST) > 0.9 > accuracy(zhtk.train(FEW, kind), TEST)


def test_a_student_needs_no_labels_and_keeps_classes_of_its_own():
    teacher = zhtk.train([row for row in MANY if row["label"] != "t3"])
    student = zhtk.train(unlabelled(TEST), teacher=teacher)
    assert (student.labels, student.valid) == (["t0", "t1", "t2"], None)
    assert accuracy(zhtk.train(TEST, teacher=teacher), [row for row in MANY if row["label"] == "t3"]) > 0.8


@pytest.mark.parametrize("kind", ["linear", "fasttext"])
def test_a_student_learns_probabilities_not_just_winners(kind):
    rows = [
        {"text": text, "label": label} for text, label in [("甲", "a")] * 70 + [("甲", "b")] * 30 + [("乙", "b")] * 40
    ]
    teacher = zhtk.train(rows, "lr", holdout=0)
    student = zhtk.train(["甲", "乙"] * 200, kind, teacher=teacher)
    doubtful, sure = student.predict(["甲", "乙"])
    assert (doubtful["pred"], sure["pred"]) == ("a", "b")
    assert doubtful["score"] < 0.8 < sure["score"]


def test_rows_that_the_teacher_knows_never_score_its_student():
    draw = random.Random(0)
    noise = [row | {"label": draw.choice("ab")} for row in MANY]
    teacher = zhtk.train(noise[:1300], holdout=0)
    student = zhtk.train(noise, teacher=teacher)
    assert 100 < student.valid["rows"] <= 200
    assert student.valid["accuracy"] < 0.65
    assert zhtk.train(noise[:1300], teacher=teacher).valid is None
    few = [row | {"label": "ab"[at % 2]} for at, row in enumerate(FEW)]
    assert 120 < zhtk.train(few, teacher=teacher, valid=noise).valid["rows"] <= 200
    assert zhtk.train(few, teacher=teacher, valid=noise[1300:]).valid["rows"] == 200
    assert (
        zhtk.train(unlabelled(TEST), teacher=teacher)
        .seen_texts.matches(fingerprints([row["text"] for row in noise[:1300]]))
        .all()
    )


def test_audit_finds_flipped_labels():
    rows = [row | {"id": at} for at, row in enumerate(MANY)]
    for row in rows[::50]:
        row["label"] = f"t{(int(row['label'][1]) + 1) % 4}"
    found = cli("audit --top 30", [{"text": "没有标签"}, *rows]).records
    hits = [row for row in found if row["id"] % 50 == 0]
    assert len(found) == 30 and len(hits) >= 21
    assert all(row["suggested"] == MANY[row["id"]]["label"] and row["line"] == row["id"] + 2 for row in hits[:15])
    assert [row["doubt"] for row in found] == sorted((row["doubt"] for row in found), reverse=True)


def test_audit_never_replaces_its_input():
    cli("convert -o a.csv", FEW)
    before = Path("a.csv").read_bytes()
    assert cli("audit a.csv -o a.csv").status == 2
    assert Path("a.csv").read_bytes() == before


def test_unsure_rows_are_close_calls_and_unlike(model_file, questions):
    torn = "发票和社保还有个税的问题想问问"
    copies = [{"text": torn + ending} for ending in ("", "。", "啊", "呢")]
    others = [{"text": text} for text in ("增值税专用发票丢失了怎么办理", "养老保险缴费基数怎么算", "", "鑫燚")]
    found = cli(
        f"audit --unsure -m {model_file} --top 10", [*others, *copies, *questions[:5], *unlabelled(questions)]
    ).records
    assert [row["text"][:15] for row in found[:1]] == [torn]
    assert {row["line"] for row in found[1:]} <= {1, 2}
    assert sorted(row["line"] for row in cli(f"audit --unsure -m {model_file}", others).records) == [1, 2]


def test_eval_tells_how_far_to_trust_a_score():
    scores, right = [0.95] * 4 + [0.75] * 4 + [0.55] * 2, [1, 1, 1, 1, 1, 1, 1, 0, 0, 0]
    rows = [{"label": "a", "pred": "ba"[hit], "score": score} for score, hit in zip(scores, right, strict=True)]
    found = cli("eval --precision 0.85", rows).json
    assert found["calibration_error"] == pytest.approx((0.2 + 0 + 1.1) / 10)
    assert {"threshold": 0.7, "coverage": 0.8, "accuracy": 0.875} in found["coverage"]
    assert found["at_precision"] == {
        "wanted": 0.85,
        "threshold": 0.75,
        "precision": 0.875,
        "recall": 0.7,
        "answers": 8,
        "coverage": 0.8,
    }
    assert "top3_accuracy" not in found
    assert (
        cli("eval --precision 0.9", [{"label": "a", "pred": "b", "score": 0.5}]).json["at_precision"]["threshold"]
        is None
    )
    assert "'score'" in cli("eval --precision 0.9", [{"label": "a", "pred": "a"}]).err


def test_the_threshold_gives_the_precision_in_predict():
    zhtk.train(topical(100, 5)).save("m.zhtk")
    found = cli("eval -m m.zhtk --precision 0.97", TEST).json
    answers = cli(f"predict -m m.zhtk --threshold {found['at_precision']['threshold']}", TEST).records
    answered = [row["pred"] == row["label"] for row in answers if row["pred"]]
    assert len(answered) == found["at_precision"]["answers"] < len(TEST)
    assert np.mean(answered) >= 0.97
    assert (
        found["accuracy"]
        < found["top3_accuracy"]
        == cli("predict -m m.zhtk --top 3 | eval", TEST).json["top3_accuracy"]
    )
