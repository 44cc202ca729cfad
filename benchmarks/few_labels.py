"""Learning from few, wrong or no labels. Arguments choose among: semi audit cluster calibration multilabel teacher.

`teacher` fine-tunes BERT first, which is slow. ZHTK_TEACHERS names a folder that keeps those models between runs.
"""

import json
import os
import random
from pathlib import Path

from harness import WORK, data, header, macro_f1, measure, records, row, run_parts, seconds, sh, written

SETS = ("thucnews", "tnews")
TEACHERS = Path(os.environ.get("ZHTK_TEACHERS", WORK)).resolve()


def hiding(name: str, labelled: int, rest: int | None) -> str:
    rows = records(data(name))
    return written(rows[:labelled] + [{"text": record["text"]} for record in rows[labelled:][:rest]])


def semi() -> None:
    methods = ("self", "co", "graph", "em")
    header("200 labelled and 50,000 unlabelled rows", "labels alone", *(f"`{method}`" for method in methods))
    for name in SETS:
        path = hiding(name, 200, 50_000)
        for kind in "nb", "linear":
            cells = []
            for option in "", *(f"--semi {method}" for method in methods):
                time = seconds(f"zhtk train {path} --model {kind} {option} -o m.zhtk")
                cells.append(f"{macro_f1('m.zhtk', data(name, 'test')):.2f} in {time:.0f} s")
            row(f"`{kind}` on {name}", *cells)


def audit() -> None:
    header("5% of 10,000 labels flipped", "flips among the top 500, %", "their label restored, %", "s")
    for name in "thucnews", "tnews", "waimai":
        rows, draw = records(data(name, rows=10_000)), random.Random(0)
        labels = sorted({record["label"] for record in rows})
        for record in draw.sample(rows, 500):
            record["true"] = record["label"]
            record["label"] = draw.choice([label for label in labels if label != record["true"]])
        time = seconds(f"zhtk audit --top 500 {written(rows)} -o found.jsonl")
        flips = [record["suggested"] == record["true"] for record in records("found.jsonl") if "true" in record]
        row(name, f"{len(flips) / 5:.1f}", f"{100 * sum(flips) / len(flips):.1f}", f"{time:.1f}")


def cluster() -> None:
    ways = [
        "--method kmeans",
        "--method som",
        *(f"--linkage {name}" for name in ("ward", "average", "complete", "single", "divisive")),
    ]
    header("NMI", *(way.split()[1] for way in ways), "k that kmeans chooses")
    for name, count in ("thucnews", 10), ("tnews", 15), ("smp2017", 31):
        command = f"zhtk cluster {data(name, rows=10_000)} -o out.jsonl"
        scores = [f"{json.loads(sh(f'{command} -k {count} {way}'))['nmi']:.3f}" for way in ways]
        row(f"{name}, `-k {count}`", *scores, json.loads(sh(command))["k"])
    command = f"zhtk cluster {data('thucnews')} -k 10 --linkage average -o out.jsonl"
    print("\nAverage linkage on 115,000 titles: {:.0f} s, {:.0f} MB".format(*measure(command)))


def calibration() -> None:
    header("expected calibration error", "`linear`", "`fasttext`")
    for name in "thucnews", "tnews", "kuake_qic", "waimai", "tax":
        command = (
            f"zhtk train {data(name)} -o m.zhtk --model {{}} > /dev/null && zhtk eval -m m.zhtk {data(name, 'test')}"
        )
        row(
            name,
            *(f"{json.loads(sh(command.format(kind)))['calibration_error']:.3f}" for kind in ("linear", "fasttext")),
        )


def multilabel() -> None:
    def joined(part: str, rows: int) -> str:
        titles, draw = iter(records(data("thucnews", part))), random.Random(0)
        picks = ([next(titles) for _ in range(draw.randint(1, 3))] for _ in range(rows))
        return written(
            [{"text": " ".join(r["text"] for r in pick), "label": [r["label"] for r in pick]} for pick in picks]
        )

    train, test = joined("train", 20_000), joined("test", 4000)
    header("20,000 rows of one to three titles", "macro-F1", "training, s")
    for kind in "linear", "fasttext", "textcnn":
        time = seconds(f"zhtk train {train} --model {kind} -o m.zhtk")
        row(f"`{kind}`", macro_f1("m.zhtk", test), f"{time:.0f}")


def teacher() -> None:
    header("student", "alone", "with `--teacher`", "the teacher", "gap closed, %", "times as fast as the teacher")
    for name in SETS:
        labelled, test, bert = data(name, rows=10_000), data(name, "test"), TEACHERS / f"{name}.zhtk"
        if not bert.exists():
            sh(f"zhtk train {labelled} --model bert --set epochs=2 --holdout 0 -o {bert}")
        best, slow = macro_f1(bert, test), seconds(f"zhtk predict -m {bert} {test} > out")
        for kind in "linear", "fasttext":
            sh(f"zhtk train {labelled} --model {kind} --holdout 0 -o alone.zhtk")
            sh(f"zhtk train {hiding(name, 10_000, None)} --model {kind} --teacher {bert} --holdout 0 -o m.zhtk")
            alone, taught = macro_f1("alone.zhtk", test), macro_f1("m.zhtk", test)
            quick = seconds(f"cat {f'{test} ' * 50} | zhtk predict -m m.zhtk > out") / 50
            closed = 100 * (taught - alone) / (best - alone)
            row(f"`{kind}` on {name}", alone, taught, best, f"{closed:.0f}", f"{slow / quick:.0f}")


run_parts([semi, audit, cluster, calibration, multilabel, teacher])
