"""Test rows that were also training rows: counted exactly where the model was trained, and never denied elsewhere."""

import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, topical

import zhtk
from zhtk.analysis.scoring import EvaluationTotals, Evaluator, evaluate_batch
from zhtk.core.hashing import fingerprints
from zhtk.io.batch import Batch
from zhtk.io.files import cache
from zhtk.models.seen import SeenTexts, _binomial_tail
from zhtk.report.evaluation_sentences import warnings_of
from zhtk.report.language import Translator

TRAINING, FRESH = topical(300, 0), topical(80, 1)


def report_of(path, rows):
    judge = Evaluator(zhtk.load(path))
    totals = EvaluationTotals(judge)
    totals.add(evaluate_batch(judge, Batch("", rows, range(len(rows)))))
    return totals.report(None)


@pytest.fixture(scope="module")
def model():
    return zhtk.train(TRAINING, steps="", holdout=0)


@pytest.fixture
def move_to_another_computer(monkeypatch, tmp_path):
    return lambda: monkeypatch.setattr(cache, "_fingerprint_folder", lambda: tmp_path / "other-cache")


@pytest.mark.parametrize(("seen", "fresh"), [(0, 80), (1, 80), (20, 80), (5, 0)])
def test_the_count_is_exact_where_the_model_was_trained(model, seen, fresh):
    model.save("m.zhtk")
    shutil.move("m.zhtk", "renamed.zhtk")
    scores = report_of("renamed.zhtk", TRAINING[:seen] + FRESH[:fresh])
    assert scores["train_overlap"] == seen and "train_overlap_is_estimate" not in scores


def test_elsewhere_it_is_a_marked_estimate_or_unknown(model, move_to_another_computer):
    model.save("m.zhtk")
    move_to_another_computer()
    for rows, expected in (TRAINING[:5], 5), (TRAINING[:30] + FRESH[:70], pytest.approx(30, abs=12)):
        scores = report_of("m.zhtk", rows)
        assert scores["train_overlap"] == expected and scores["train_overlap_is_estimate"]
        assert "estimated" in warnings_of(scores, Translator("en"))[0]
    for rows in FRESH, TRAINING[:1]:
        scores = report_of("m.zhtk", rows)
        assert scores["train_overlap"] is None and "not known" in warnings_of(scores, Translator("en"))[0]


def test_neither_the_file_nor_a_pickle_holds_a_whole_fingerprint(model):
    model.save("m.zhtk")
    shared = Path("m.zhtk").read_bytes() + pickle.dumps(model.seen_texts)
    assert not any(one.tobytes() in shared for one in fingerprints([row["text"] for row in TRAINING]))


def test_a_damaged_cache_is_not_believed(model):
    model.save("m.zhtk")
    (path,) = cache._fingerprint_folder().iterdir()
    path.write_bytes(path.read_bytes()[:-8])
    assert report_of("m.zhtk", FRESH)["train_overlap"] is None


def test_the_cache_drops_the_oldest_fingerprints(monkeypatch):
    monkeypatch.setattr(cache, "_MAX_FINGERPRINT_BYTES", 1500)
    for key in "old", "new":
        cache.store_fingerprints(key, bytes(1000))
    assert (cache.fetch_fingerprints("old"), cache.fetch_fingerprints("new")) == (None, bytes(1000))


@pytest.mark.parametrize("steps", ["mask", "mask | seg | rare --min-df 2"])
def test_rows_that_only_the_steps_make_identical_count(steps):
    def with_phone(rows, number):
        return [row | {"text": f"{row['text']} 电话{number + at}"} for at, row in enumerate(rows)]

    zhtk.train(with_phone(TRAINING, 13812340000), steps=steps, holdout=0).save("m.zhtk")
    assert report_of("m.zhtk", with_phone(TRAINING[:7] + FRESH, 15900010000))["train_overlap"] == 7


def test_rows_that_the_steps_empty_are_not_copies():
    seen = SeenTexts.from_fingerprints(fingerprints(["123"]), after_steps=fingerprints([""]))
    assert seen.overlap(fingerprints(["456", "123"]), fingerprints(["", ""])).is_suspect.tolist() == [False, True]


def test_a_student_has_seen_its_teachers_rows(model):
    model.save("teacher.zhtk")
    unlabelled = [{"text": row["text"]} for row in topical(60, 2)]
    zhtk.train(unlabelled, steps="", teacher="teacher.zhtk", holdout=0).save("student.zhtk")
    assert report_of("student.zhtk", TRAINING[:3] + FRESH)["train_overlap"] == 3


def test_format_1_is_exact_without_a_cache():
    assert report_of(ROOT / "tests" / "models" / "1" / "nb.zhtk", FRESH)["train_overlap"] == 0


def test_false_alarms_are_rare_and_a_fifth_of_a_hundred_rows_is_mostly_found():
    random = np.random.default_rng(0)

    def is_found(seen):
        training = random.integers(0, 2**64, 300, np.uint64)
        blurred = SeenTexts(SeenTexts.from_fingerprints(training).remainders)
        return blurred.overlap(np.append(training[:seen], random.integers(0, 2**64, 100 - seen, np.uint64))).is_estimate

    assert np.mean([is_found(0) for _ in range(400)]) < 0.04
    assert np.mean([is_found(20) for _ in range(400)]) > 0.85
    by_hand = sum(math.comb(20, count) * 0.25**count * 0.75 ** (20 - count) for count in range(9, 21))
    assert _binomial_tail(9, 20, 0.25) == pytest.approx(by_hand)
