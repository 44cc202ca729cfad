"""What `train` reports is what the model scores on new rows."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from helpers import cli, parse

import zhtk
from zhtk import DataError, UsageError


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


def test_a_grids_winner_is_not_scored_on_the_rows_that_chose_it(questions):
    cli("grid --steps '' --model nb --folds 2 --save-best best.zhtk", questions)
    assert zhtk.load("best.zhtk").valid is None


def test_report_gives_each_model_a_row(questions):
    scores = []
    for name, count in ("few", 40), ("many", 300):
        zhtk.train(questions[:count], holdout=0).save(f"{name}.zhtk")
        scores.append(cli(f"eval -m {name}.zhtk", questions[300:]).json)
    rows = cli("report", scores).records
    assert [(row["model"], row["macro_f1"]) for row in rows] == [
        (f"linear ({one['model']})", one["macro_f1"]) for one in scores
    ]


def test_a_grid_runs_again_when_a_checkpoint_changes(questions, checkpoints):
    import shutil

    shutil.copytree(checkpoints["bert"], "mine")
    command = "grid --steps 'norm' --model bert --set checkpoint=mine --set epochs=1 --folds 2 --seeds 1 -j 1"
    cli(command, questions[:40])
    assert "resuming" in cli(command, questions[:40]).err
    Path("mine/config.json").write_text(Path("mine/config.json").read_text().replace('"gelu"', '"relu"'))
    assert "resuming" not in cli(command, questions[:40]).err


def test_indicator_lists_are_a_class_for_each_position(questions):
    names = sorted({row["label"] for row in questions})
    rows = [{"text": row["text"], "label": [int(name == row["label"]) for name in names]} for row in questions]
    assert zhtk.train(rows).labels == list(range(10))
    assert cli("train -o m.zhtk", rows).json["valid"]["classes"].keys() == set(map(str, range(10)))
    assert cli("predict -m m.zhtk | eval", rows).json["accuracy"] > 0.95


def test_an_empty_list_means_none_of_these(questions):
    rows = [row | {"label": [row["label"]] if "发票" in row["label"] else []} for row in questions]
    model = zhtk.train([*rows[:320], {"text": "未标注", "label": None}])
    assert model.training["rows"] == 320
    others = [row for row in model.predict(rows[320:]) if not row["label"]]
    assert np.mean([row["pred"] == [] for row in others]) > 0.9
    scores = cli("eval", [{"label": ["a"], "pred": ["a"]}, {"label": [], "pred": ["a"]}]).json
    assert (scores["rows"], scores["classes"]["a"]["precision"]) == (2, 0.5)
    cli("convert -o a.csv", [{"text": "甲", "label": []}, {"text": "乙", "label": None}])
    assert [row["label"] for row in zhtk.read("a.csv", label_sep=";")] == [[], ""]


def test_spellings_of_one_label_are_one_class(questions):
    spellings = {True: ["Neg", "neg", "neg", "ｎｅｇ"], False: ["发票 丢失", "发票丢失", "发票丢失", "发票\u3000丢失"]}
    rows = [row | {"label": spellings["票" in row["text"]][at % 4]} for at, row in enumerate(questions)]
    result = cli("train -o m.zhtk", rows)
    assert (list(result.json["valid"]["classes"]), "one class" in result.err) == (["neg", "发票丢失"], True)
    for command in "eval -m m.zhtk", "predict -m m.zhtk | eval":
        assert cli(command, rows).json["accuracy"] > 0.98
    assert len(cli("stats", rows).json["classes"]) == 2


def test_dedup_keeps_what_differs_in_meaning():
    texts = ["收入>800", "收入<800", "收入800", "3,4楼", "34楼", "3 4楼", "2~7天", "27天", "10²", "102", "a!=b", "a=b"]
    rows = [{"text": text} for text in texts]
    copies = [{"text": text} for text in ("收入 ＞ 800！", "2 ~ 7天~", "3，4楼", "A=B")]
    assert cli("dedup --normalised", rows + copies).records == rows
    assert cli("stats", rows + copies).json["duplicates"] == len(copies)


@pytest.mark.parametrize("lost", ["?", "\ufffd"])
def test_text_that_lost_its_chinese_is_refused(questions, lost):
    rows = [row | {"text": "".join(c if c.isascii() else lost for c in row["text"])} for row in questions]
    result = cli("train", rows)
    assert (result.status, "encoding" in result.err) == (1, True)
    assert cli("seg", [{"text": "真的吗??"}] * 5).status == 0


@pytest.mark.parametrize(
    "words", ["train --model nb --model svm", "seg --mode char --mode full", "train --set C=1 --set C=2"]
)
def test_an_option_given_twice(words):
    assert cli(words).status == 2


def test_settings_keep_their_meaning_with_many_classes():
    characters = [chr(0x4E00 + at) for at in range(260)]
    rows = [{"text": c + ending, "label": c} for c in characters for ending in "吗呢"]
    rows += [{"text": characters[0] + chr(0x6000 + at) + "吗", "label": characters[0]} for at in range(50)]
    plain, balanced = (zhtk.train(rows, settings={"balance": b}, holdout=0).predict("吗") for b in (0, 5))
    assert plain["pred"] == characters[0] != balanced["pred"]
    with pytest.raises(UsageError, match="no C beyond 250"):
        zhtk.train(rows, settings={"C": 2})


@pytest.mark.parametrize("kind", ["textcnn", "wcam", "bert", "chinesebert"])
def test_all_of_a_long_text_counts(checkpoints, kind):
    settings = {"checkpoint": str(checkpoints[kind]), "lr": 3e-3} if kind in checkpoints else {"dim": 16}
    rows = [{"text": f"{name}怎么{end}", "label": name} for end in "办理开缴" * 5 for name in ("发票", "社保")]
    model = zhtk.train(rows, kind, settings=settings | {"epochs": 30, "max_length": 16}, holdout=0)
    answers = model.predict(["怎么办理" * 5 + row["text"] * 10 for row in rows[:2]])
    assert [row["pred"] for row in answers] == ["发票", "社保"]


@pytest.mark.parametrize(("damage", "message"), [("vocab.txt", "no vocabulary"), ("model.safetensors", "git lfs pull")])
def test_an_incomplete_checkpoint_is_refused(questions, checkpoints, damage, message):
    import shutil

    shutil.copytree(checkpoints["bert"], "mine")
    Path("mine", damage).unlink()
    if damage.startswith("model"):
        Path("mine", damage).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n")
    with pytest.raises(DataError, match=message):
        zhtk.train(questions, "bert", settings={"checkpoint": "mine"})


def test_networks_in_threads_give_the_scores_of_one(questions):
    from concurrent.futures import ThreadPoolExecutor

    def scores(_):
        return zhtk.train(questions, "textcnn", settings={"dim": 8, "epochs": 2}).predict(questions[:20])

    alone = scores(0)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(scores, range(3))) == [alone] * 3


def test_rows_of_vectors_alone_are_described():
    rows = [{"vector": [at % 2, 1 - at % 2 + at / 100], "label": at % 2} for at in range(20)]
    assert cli("stats", rows).json["rows"] == 20
    assert len({row["cluster"] for row in cli("cluster -k 2", rows).records}) == 2


@pytest.mark.parametrize(
    ("words", "hint", "wrong_hint"),
    [("predict -m {} 发票丢了", "--text", "Did"), ("tune", "--tune", "unglue"), ("seg --hmm", "--mode", "Did")],
)
def test_hints_point_the_right_way(words, hint, wrong_hint, model_file):
    message = cli(words.format(model_file)).err
    assert (hint in message, wrong_hint in message) == (True, False)
