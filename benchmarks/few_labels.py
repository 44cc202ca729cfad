"""Measures learning from few labels, wrong labels or no labels.

Arguments choose the parts to run: semi audit cluster calibration multilabel teacher.

`teacher` fine-tunes BERT first, which is slow. ZHTK_TEACHERS names a folder that keeps those models between runs.
"""

import json
import os
import random
from pathlib import Path

from harness import WORK, data, header, macro_f1, measure, records, row, run_parts, seconds, sh, written

DATA_SETS = ("thucnews", "tnews")
TEACHERS = Path(os.environ.get("ZHTK_TEACHERS", WORK)).resolve()


def partly_labelled(name: str, labelled: int, unlabelled: int | None) -> str:
    """Return a file with the first `labelled` rows, and up to `unlabelled` more without their labels."""
    rows = records(data(name))
    return written(rows[:labelled] + [{"text": record["text"]} for record in rows[labelled:][:unlabelled]])


def semi() -> None:
    """Compare the --semi methods with training on the labelled rows alone."""
    methods = ("self", "co", "graph", "em")
    header("200 labelled and 50,000 unlabelled rows", "labels alone", *(f"`{method}`" for method in methods))
    for name in DATA_SETS:
        path = partly_labelled(name, 200, 50_000)
        for kind in "nb", "linear":
            cells = []
            for option in "", *(f"--semi {method}" for method in methods):
                time = seconds(f"zhtk train {path} --model {kind} {option} -o m.zhtk")
                cells.append(f"{macro_f1('m.zhtk', data(name, 'test')):.2f} in {time:.0f} s")
            row(f"`{kind}` on {name}", *cells)


def audit() -> None:
    """Change 5% of the labels, and count how many of them `audit` finds and corrects."""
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
    """Measure how well each clustering method recovers the labels."""
    methods = [
        "--method kmeans",
        "--method som",
        *(f"--linkage {name}" for name in ("ward", "average", "complete", "single", "divisive")),
    ]
    header("NMI", *(method.split()[1] for method in methods), "k that kmeans chooses")
    for name, count in ("thucnews", 10), ("tnews", 15), ("smp2017", 31):
        command = f"zhtk cluster {data(name, rows=10_000)} -o out.jsonl"
        scores = [f"{json.loads(sh(f'{command} -k {count} {method}'))['nmi']:.3f}" for method in methods]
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
    """Train on multi-label rows, each made by joining up to three titles."""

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
    """Measure how much of a fine-tuned BERT's lead a small model gains with --teacher."""
    header("student", "alone", "with `--teacher`", "the teacher", "gap closed, %", "times as fast as the teacher")
    for name in DATA_SETS:
        labelled, test, bert = data(name, rows=10_000), data(name, "test"), TEACHERS / f"{name}.zhtk"
        if not bert.exists():
            sh(f"zhtk train {labelled} --model bert --set epochs=2 --holdout 0 -o {bert}")
        teacher_f1, teacher_seconds = macro_f1(bert, test), seconds(f"zhtk predict -m {bert} {test} > out")
        mixed = partly_labelled(name, 10_000, None)
        for kind in "linear", "fasttext":
            sh(f"zhtk train {labelled} --model {kind} --holdout 0 -o alone.zhtk")
            sh(f"zhtk train {mixed} --model {kind} --teacher {bert} --holdout 0 -o m.zhtk")
            alone, taught = macro_f1("alone.zhtk", test), macro_f1("m.zhtk", test)
            student_seconds = seconds(f"cat {f'{test} ' * 50} | zhtk predict -m m.zhtk > out") / 50
            speedup = teacher_seconds / student_seconds
            gap_closed = 100 * (taught - alone) / (teacher_f1 - alone)
            row(
                f"`{kind}` on {name}",
                alone,
                taught,
                teacher_f1,
                f"{gap_closed:.0f}",
                f"{speedup:.0f}",
            )


run_parts([semi, audit, cluster, calibration, multilabel, teacher])
