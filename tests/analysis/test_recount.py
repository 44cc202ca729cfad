"""Every figure that `eval` prints equals a count made from the output of `predict`."""

import html
import json
import random
from functools import cache
from pathlib import Path

import pytest
from helpers import jsonl, parse, topic_words
from hypothesis import example, given, settings
from hypothesis import strategies as st

import zhtk
from zhtk.commands.main import run
from zhtk.report import evaluation, terminal
from zhtk.report.evaluation_sentences import format_percent

SHAPES = ["plain", "levels", "several"]
OTHER = "other"
PATHS = ["a##x", "a##y", "b##u##p", "b##u##q"]


def make_rows(shape, count, draw):
    """Return rows of four topics that are hard enough to give wrong and doubtful answers."""
    rows = []
    for _ in range(count):
        topics = draw.sample(range(4), draw.choice([1, 2]) if shape == "several" else 1)
        words = [
            draw.choice(topic_words(topic if draw.random() < 0.6 else draw.randrange(4))[:12])
            for topic in topics
            for _ in range(3)
        ]
        if shape == "levels":
            label = PATHS[topics[0]] if draw.random() < 0.9 else PATHS[topics[0]][0]
        else:
            label = [f"t{topic}" for topic in topics] if shape == "several" else f"t{topics[0]}"
        rows.append({"text": " ".join(words), "label": label})
    return rows


@cache
def trained(shape, count):
    rows = make_rows(shape, count, random.Random(count))
    return zhtk.train(rows, steps="", holdout=0.3), rows


def as_set(label):
    return set(label) if isinstance(label, list) else {label} - {None}


def share_a_path(one, other):
    return f"{one}##".startswith(f"{other}##") or f"{other}##".startswith(f"{one}##")


def scored_pairs(predictions, threshold):
    """Return the true and predicted classes of the rows that the main scores count."""
    pairs = []
    for row in predictions:
        true, pred = as_set(row["label"]), as_set(row["pred"])
        if true in ({"a"}, {"b"}) or (true == {OTHER} and threshold is None):
            continue
        is_rejected = not pred and threshold is not None and any(one["label"] == OTHER for one in predictions)
        pairs.append((true, {OTHER} if is_rejected else pred))
    return pairs


def count_scores(pairs):
    f1s = []
    for name in set().union(*(true for true, _ in pairs)):
        right = sum(name in true and name in pred for true, pred in pairs)
        f1s.append(2 * right / sum((name in true) + (name in pred) for true, pred in pairs))
    accuracy = sum(true == pred for true, pred in pairs) / len(pairs)
    return {"rows": len(pairs), "accuracy": accuracy, "macro_f1": sum(f1s) / len(f1s)}


def count_routing(predictions):
    checks = [
        any(share_a_path(name, true) for true in as_set(row["label"]))
        for row in predictions
        for name in as_set(row["pred"])
    ]
    return {
        "coverage": sum(bool(row["pred"]) for row in predictions) / len(predictions),
        "accuracy": sum(checks) / len(checks),
        "backed_off": sum("only level" in row.get("reason", "") for row in predictions) / len(predictions),
    }


def check_report(scores, model, training_rows, rows, threshold):
    predictions = model.predict(rows, threshold=threshold)
    counted = count_scores(scored_pairs(predictions, threshold))
    assert {name: scores[name] for name in counted} == pytest.approx(counted)
    assert scores["labelled"] == len(rows)
    training_texts = {row["text"] for row in training_rows}
    assert scores["train_overlap"] == sum(row["text"] in training_texts for row in rows)

    assert scores["coverage"]
    for entry in scores["coverage"]:
        counted = count_routing(model.predict(rows, threshold=entry["threshold"]))
        assert {name: entry.get(name, 0) for name in counted} == pytest.approx(counted)
    if (found := scores["at_precision"])["threshold"] is not None:
        counted = count_routing(model.predict(rows, threshold=found["threshold"]))
        assert (found["coverage"], found["precision"]) == pytest.approx((counted["coverage"], counted["accuracy"]))
        assert found["precision"] >= found["wanted"] - 1e-9
    if stray := scores.get("off_topic"):
        predictions = model.predict(rows, threshold=stray["threshold"])
        rejected = [not row["pred"] for row in predictions if row["label"] == OTHER]
        kept = [bool(row["pred"]) for row in predictions if row["label"] != OTHER]
        assert (stray["rejected"], stray["kept"]) == (sum(rejected) / len(rejected), sum(kept) / len(kept))


@settings(max_examples=12)
@given(
    shape=st.sampled_from(SHAPES),
    threshold=st.sampled_from([None, 0.3, 0.55, 0.8]),
    off_topic_rows=st.sampled_from([0, 12]),
    overlap=st.sampled_from([0, 1, 9]),
    seed=st.integers(0, 1000),
)
@example(shape="plain", threshold=None, off_topic_rows=12, overlap=1, seed=0)
@example(shape="levels", threshold=None, off_topic_rows=12, overlap=9, seed=0)
@example(shape="levels", threshold=0.8, off_topic_rows=12, overlap=0, seed=0)
@example(shape="several", threshold=None, off_topic_rows=12, overlap=0, seed=0)
@example(shape="several", threshold=0.55, off_topic_rows=12, overlap=9, seed=0)
def test_every_figure_can_be_recounted(capfd, shape, threshold, off_topic_rows, overlap, seed):
    (old, old_rows), (new, new_rows) = trained(shape, 40), trained(shape, 300)
    old.save("old.zhtk")
    new.save("new.zhtk")
    draw = random.Random(seed)
    rows = make_rows(shape, 80, draw) + draw.sample(new_rows, overlap)
    for row in make_rows(shape, off_topic_rows, draw):
        rows.append({"text": row["text"][: draw.choice([0, 2, 5])] + " 天气不错", "label": OTHER})
    Path("test.jsonl").write_text(jsonl(rows), encoding="utf-8")
    options = ["test.jsonl", "--precision", "0.85", "--lang", "en", "--report", "page.html"]
    if threshold is not None:
        options += ["--threshold", str(threshold)]
    if off_topic_rows:
        options += ["--off-topic", OTHER]

    def evaluate(*words):
        capfd.readouterr()
        assert run(["eval", *words, *options]) == 0
        result = json.loads(capfd.readouterr().out)
        terminal.show(evaluation.swap_report(result) if "verdict" in result else evaluation.evaluation_report(result))
        shown = " ".join(capfd.readouterr().out.split())
        page = html.unescape(Path("page.html").read_text(encoding="utf-8"))
        for warning in result["warnings"]:
            assert warning in shown and warning.replace("##", " › ") in page
        return result, page

    scores, page = evaluate("-m", "new.zhtk")
    check_report(scores, new, new_rows, rows, threshold)
    assert f"right on {format_percent(scores['accuracy'])} of" in page and "##" not in page
    assert all(format_percent(entry["coverage"]) in page for entry in scores["coverage"])

    swap, _ = evaluate("-m", "old.zhtk", "-m", "new.zhtk", "--errors", "changes.jsonl")
    assert swap["new"] == scores
    check_report(swap["old"], old, old_rows, rows, threshold)
    assert swap["delta"] == pytest.approx(swap["new"][swap["measure"]] - swap["old"][swap["measure"]])
    assert swap["rows"] == scores["rows"] and -1 <= swap["delta_ci"][0] <= swap["delta"] <= swap["delta_ci"][1] <= 1
    assert len(parse(Path("changes.jsonl").read_text(encoding="utf-8"))) == swap["fixed"] + swap["broken"]
    verdict = "no real difference" if swap["p"] >= 0.05 else "better" if swap["delta"] > 0 else "worse"
    is_fair = swap.get("without_overlap", {"verdict": verdict})["verdict"] == verdict
    assert swap["verdict"] == (verdict if is_fair else "no verdict")

    # The same scores come from what predict wrote, with no model.
    Path("test.jsonl").write_text(jsonl(new.predict(rows, threshold=threshold)), encoding="utf-8")
    written, _ = evaluate()
    for name in "rows", "accuracy", "macro_f1", "classes", "confusions", "levels", "no_prediction":
        assert written.get(name) == scores.get(name)
