"""Which rows `train` scores on, and that the score is not inflated."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, parse

import zhtk


def coin_flips(questions, seed, count=200):
    draw = random.Random(seed)
    return [{"text": row["text"], "label": draw.randrange(2)} for row in questions[:count]]


def test_few_rows_are_all_scored(questions):
    run = cli("train", questions[:60]).json
    assert (run["scoring"], run["valid"]["rows"]) == ({"method": "cross-validation", "folds": 10}, 60)
    assert cli("train --holdout 0.2", questions).json["scoring"] == {"method": "holdout"}


def test_the_interval_holds_the_score_on_new_rows(questions):
    holds = []
    for seed in range(20):
        rows = random.Random(seed).sample(questions, len(questions))
        model = zhtk.train(rows[:40])
        true = cli("eval", model.predict(rows[40:])).json["macro_f1"]
        holds.append(model.valid["macro_f1_ci"][0] <= true <= model.valid["macro_f1_ci"][1])
    assert sum(holds) >= 17


def test_a_few_right_answers_leave_doubt():
    low, high = cli("eval", [{"label": name, "pred": name} for name in "aab"]).json["macro_f1_ci"]
    assert (low < 0.5, high) == (True, 1)


def test_one_row_for_each_class_trains_and_is_not_scored(questions):
    rows = [{"text": row["text"], "答案": f"答案{at}"} for at, row in enumerate(questions[:30])]
    result = cli("train --label-field 答案 -o m.zhtk", rows)
    assert (result.json["valid"], result.json["scoring"]["method"], "not scored" in result.err) == (None, "none", True)
    assert cli("eval -m m.zhtk", rows).json["accuracy"] > 0.9


@pytest.mark.parametrize(
    "way",
    [
        {"model": "linear"},
        {"model": "textcnn", "settings": {"dim": 16, "filters": 16, "epochs": 12, "patience": 12}, "holdout": 0.2},
        {"model": "nb", "semi": "em", "holdout": 0.2},
    ],
    ids=["linear", "early stopping", "semi"],
)
def test_coin_flips_score_by_chance(questions, way):
    unlabelled = [{"text": row["text"]} for row in questions[200:] if "semi" in way]
    runs = (zhtk.train(coin_flips(questions, seed) + unlabelled, seed=seed, **way) for seed in range(12))
    assert np.mean([model.valid["accuracy"] for model in runs]) == pytest.approx(0.5, abs=0.05)


def test_one_text_many_times(questions):
    rows = questions + [{"text": "此用户没有填写评价", "label": "发票丢失"}] * 200
    result = cli("split -o parts", rows)
    assert "occurs 200 times" in result.err
    for name in "valid", "test":
        part = parse(Path(f"parts/{name}.jsonl").read_text(encoding="utf-8"))
        assert 40 <= len(part) <= 65
        assert len(Counter(row["label"] for row in part)) == 10
    assert np.ptp([zhtk.train(rows, seed=seed).valid["accuracy"] for seed in range(3)]) < 0.05
