"""What `train` refuses or reports about the labels that it is given."""

import random

import pytest
from helpers import cli, topical

import zhtk

TAGGED = [row | {"label": {"t0": "甲", "t1": "甲;乙", "t2": "乙", "t3": ""}[row["label"]]} for row in topical(80, 0)]


def test_blank_cells_among_tags_need_an_answer():
    with pytest.raises(zhtk.DataError, match=r"20 rows.*--blank-labels none.*--blank-labels unlabelled"):
        zhtk.train(TAGGED, label_sep=";")
    assert zhtk.train(TAGGED, label_sep=";", blank_labels="none").predict(TAGGED[3]["text"])["pred"] == []
    assert zhtk.train(TAGGED, label_sep=";", blank_labels="unlabelled").training["rows"] == 60


def test_blank_cells_at_the_end_are_not_labelled_yet():
    result = cli("train --label-sep ';'", sorted(TAGGED, key=lambda row: not row["label"]))
    assert (result.json["rows"], result.json["unlabelled"]) == (60, 20)
    assert "--semi" not in result.err  # it cannot learn several labels a row


def test_labelled_rows_with_no_text_are_left_out_and_counted():
    result = cli("train", [*topical(40, 0), {"text": " ", "label": "t0"}, {"text": "", "label": "t9"}])
    assert result.json["rows"] == 40 and "left out 2 labelled rows whose text is empty" in result.err


def test_a_text_with_one_row_for_each_label_is_counted_and_can_be_merged():
    rows = topical(60, 0)
    rows += [row | {"label": "急"} for row in rows[:7]] + rows[20:23]
    result = cli("train", rows)
    assert result.json["conflicts"] == 7 and "dedup --conflicts merge" in result.err
    merged = cli("dedup --conflicts merge", rows).records
    assert [row["label"] for row in merged[6:8]] == [["t2", "急"], ["t3"]] and len(merged) == 60


def test_the_summary_compares_the_model_with_the_most_common_answer():
    draw = random.Random(0)
    noise = [row | {"label": "急" if draw.random() < 0.2 else "缓"} for row in topical(150, 0)]
    result = cli("train", noise)
    share = sum(row["label"] == "缓" for row in noise) / len(noise)
    assert result.json["baseline"]["accuracy"] == pytest.approx(share) and not result.json["beats_baseline"]
    assert "does not clearly beat always answering '缓'" in result.err
    result = cli("train", topical(150, 0))
    assert result.json["beats_baseline"] and "does not clearly beat" not in result.err


def test_a_student_may_not_lose_its_teachers_classes():
    teacher = zhtk.train(topical(200, 0), holdout=0)
    with pytest.raises(zhtk.DataError, match="never answer 't2', 't3'"):
        zhtk.train([row for row in topical(80, 1) if row["label"] < "t2"], teacher=teacher)


def test_small_classes_stay_whole_when_there_is_no_refit(monkeypatch):
    monkeypatch.setattr("zhtk.training.validation._LARGE_DATA_ROWS", 6000)
    small = [{"text": f"{name}字号第{number}条", "label": name} for name in "甲乙丙丁戊己庚辛" for number in range(20)]
    model = zhtk.train(topical(6000, 0) + small, steps="")
    assert not model.training["refit"] and sorted(model.valid["classes"]) == ["t0", "t1", "t2", "t3"]
    assert sorted(model.training["scoring"]["unscored_classes"]) == sorted("甲乙丙丁戊己庚辛")


@pytest.mark.parametrize("seed", range(4))
def test_the_score_with_unlabelled_rows_is_the_saved_models(seed):
    unlabelled = [{"text": row["text"]} for row in topical(40, 9)]
    valid = topical(60, seed + 20)
    model = zhtk.train(topical(60, seed) + unlabelled, "nb", steps="", semi="em", valid=valid)
    right = sum(row["pred"] == row["label"] for row in model.predict(valid))
    assert model.valid["accuracy"] == pytest.approx(right / 60)


def test_texts_and_labels_as_two_arguments_get_the_right_call():
    with pytest.raises(zhtk.UsageError, match=r"Classifier\(\).fit\(texts, labels\)"):
        zhtk.train(["发票丢了", "怎么报税"], ["a", "b"])
