"""Measures accuracy when training labels are wrong, with and without the check that finds them."""

import os
import random
from collections import Counter
from collections.abc import Callable
from statistics import mean

from harness import CHINESE, PEERS, data, header, macro_f1_of, race, records, row, run_parts, sh, test_rows, written

import zhtk

FIVE_SETS = "tax", "smp2017", "kuake_qic", "thucnews", "waimai"
KINDS = os.environ.get("ZHTK_KINDS", "linear,wordvec,fasttext").split(",")

Noise = Callable[[list[dict], float], list[dict]]


def flipped(rows: list[dict], share: float) -> list[dict]:
    """Give a share of the rows the label of a random row of another class."""
    draw, noisy = random.Random(0), list(rows)
    for index in draw.sample(range(len(rows)), round(share * len(rows))):
        others = [other["label"] for other in rows if other["label"] != rows[index]["label"]]
        noisy[index] = rows[index] | {"label": draw.choice(others)}
    return noisy


def confused(rows: list[dict], share: float) -> list[dict]:
    """Give a share of the rows the label of the class that is most like their own."""
    runners_up = {label: Counter() for label in {record["label"] for record in rows}}
    for answer in zhtk.train(rows, holdout=0).predict(rows, top=2):
        runners_up[answer["label"]].update(
            entry["label"] for entry in answer["top"] if entry["label"] != answer["label"]
        )
    noisy = list(rows)
    for index in random.Random(0).sample(range(len(rows)), round(share * len(rows))):
        noisy[index] = rows[index] | {"label": runners_up[rows[index]["label"]].most_common(1)[0][0]}
    return noisy


def scores(train: list[dict], test: list[dict]) -> list[float]:
    """Return the expert script's macro-F1, and then each kind's without and with the check."""
    results = [float(sh(f"python {PEERS / 'sklearn_expert.py'} {written(train)} {written(test)}"))]
    for kind in KINDS:
        for checks in False, True:
            results.append(macro_f1_of(zhtk.train(train, kind, settings={"check_labels": checks}, holdout=0), test))
    return results


def scores_header(title: str) -> None:
    header(title, "expert script", *(f"`{kind}`{words}" for kind in KINDS for words in (", no check", "")))


def mean_row(title: str, tables: list[list[float]]) -> None:
    row(title, *map(mean, zip(*tables, strict=True)))


def noisy() -> None:
    """Train on labels with planted or real errors, and score on clean test rows."""
    scores_header("training labels")
    cases: list[tuple[str, Noise, float]] = [
        ("five sets, as they are", flipped, 0),
        ("10% flipped", flipped, 0.1),
        ("20% flipped", flipped, 0.2),
        ("25% given to the most similar class", confused, 0.25),
    ]
    for title, add_noise, share in cases:
        splits = [(records(data(name, rows=3000)), test_rows(name, 2000)) for name in FIVE_SETS]
        mean_row(title, [scores(add_noise(train, share), test) for train, test in splits])
    row("cic, as published", *scores(records(data("cic")), records(data("cic", "test"))))


def clean() -> None:
    """Measure what the check costs where the labels are good."""
    scores_header("clean labels")
    for title, size in ("seven sets, 200 rows", 200), ("seven sets, all rows", None):
        mean_row(title, [scores(records(data(name, rows=size)), records(data(name, "test"))) for name in CHINESE])
    for title, size in ("nlpcc_car, 300 rows", 300), ("nlpcc_car, all rows", None):
        row(title, *scores(records(data("nlpcc_car", rows=size)), records(data("nlpcc_car", "test"))))


def speed() -> None:
    """Time `train` with and without the check."""
    header("`train` on", "kind", "no check, s", "with the check, s", "times as long")
    for name, size in ("tax", 300), ("tax", None), ("cic", None), ("thucnews", 20_000), ("thucnews", None):
        for kind in "linear", "fasttext":
            command = f"zhtk train {data(name, rows=size)} --model {kind} -o model.zhtk"
            without, checked = race(f"{command} --set check_labels=false", command)
            row(f"{name}, {size or 'all'} rows", f"`{kind}`", without, checked, checked / without)


if __name__ == "__main__":
    run_parts([noisy, clean, speed])
