"""Measures learning from few labels, wrong labels or no labels.

Arguments choose the parts to run: semi semi-wordvec names titles audit cluster calibration multilabel teacher.

`teacher` fine-tunes BERT first, which is slow. ZHTK_TEACHERS names a folder that keeps those models between runs.
"""

import gzip
import json
import os
import random
import re
from pathlib import Path

from harness import (
    DATA,
    WORK,
    data,
    header,
    macro_f1,
    macro_f1_of,
    measure,
    records,
    row,
    run_parts,
    seconds,
    sh,
    written,
)

import zhtk

DATA_SETS = ("thucnews", "tnews")
KINDS = ("linear", "wordvec", "fasttext")
METHODS = ("self", "co", "graph", "em")
TEACHERS = Path(os.environ.get("ZHTK_TEACHERS", WORK)).resolve()


def partly_labelled(name: str, labelled: int, unlabelled: int | None) -> str:
    """Return a file with the first `labelled` rows, and up to `unlabelled` more without their labels."""
    rows = records(data(name))
    return written(rows[:labelled] + [{"text": record["text"]} for record in rows[labelled:][:unlabelled]])


def semi() -> None:
    """Compare the --semi methods with training on the labelled rows alone."""
    header("200 labelled and 50,000 unlabelled rows", "labels alone", *(f"`{method}`" for method in METHODS))
    for name in DATA_SETS:
        path = partly_labelled(name, 200, 50_000)
        for kind in "nb", "linear":
            cells = []
            for option in "", *(f"--semi {method}" for method in METHODS):
                time = seconds(f"zhtk train {path} --model {kind} {option} -o m.zhtk")
                cells.append(f"{macro_f1('m.zhtk', data(name, 'test')):.2f} in {time:.0f} s")
            row(f"`{kind}` on {name}", *cells)


def semi_wordvec() -> None:
    """Check that no --semi method takes points from `wordvec`."""
    header("`wordvec`, 200 labelled and 2,000 unlabelled rows", "labels alone", *(f"`{method}`" for method in METHODS))
    for name in "thucnews", "tnews", "kuake_qic", "tax", "smp2017", "waimai":
        train, test = records(partly_labelled(name, 200, 2000)), records(data(name, "test"))
        models = (zhtk.train(train, "wordvec", semi=method, holdout=0) for method in (None, *METHODS))
        row(name, *(macro_f1_of(model, test) for model in models))


def relabelled(rows: list[dict], new_labels: dict) -> list[dict]:
    return [record | {"label": new_labels[record["label"]]} for record in rows]


def names() -> None:
    """Compare labels that are words with the same labels as numbers."""
    header("numbers, then words", "rows", *(f"`{kind}`" for kind in KINDS))
    for name in "kuake_qic", "csldcp", "cic", "thucnews", "tnews":
        train, test = records(data(name, rows=1000)), records(data(name, "test"))
        words = {record["label"]: record["label"] for record in train + test}
        if name in DATA_SETS:
            lines = (DATA / "class-names" / f"{name}.tsv").read_text(encoding="utf-8").splitlines()
            words = dict(line.split("\t") for line in lines)
        # The numbers keep the order of the words, so that nothing else differs between the two models.
        numbers = {label: number for number, label in enumerate(sorted(words, key=words.get))}
        for size in 200, 1000:
            cells = []
            for kind in KINDS:
                scores = []
                for labels in numbers, words:
                    model = zhtk.train(relabelled(train[:size], labels), kind, holdout=0, label_field="label")
                    scores.append(macro_f1_of(model, relabelled(test, labels)))
                cells.append("{:.1f}, {:.1f}".format(*scores))
            row(name, size, *cells)


def titled_sets() -> dict[str, list[tuple[str, str, str]]]:
    """Return 1,000 or more rows of title, body and label for each data set."""

    def whole_set(name: str) -> list[dict]:
        with gzip.open(DATA / name / "all.jsonl.gz") as file:
            return [json.loads(line) for line in file][:2000]

    def first_clause(text: str) -> tuple[str, str]:
        match = re.match(r".{8,40}?[,，.。;；]", text)
        end = match.end() if match else 25
        return text[:end], text[end:]

    abstracts = records(data("csldcp", rows=500)) + records(data("csldcp", "test"))
    unrelated = records(data("tnews", rows=len(abstracts)))
    return {
        "newsgroups, subject": [(*r["text"].partition("\n")[::2], r["label"]) for r in whole_set("newsgroups")],
        "cnews_long, first 20 characters": [
            (r["text"][:20], r["text"][20:], r["label"]) for r in whole_set("cnews_long")
        ],
        "csldcp, first clause": [(*first_clause(r["text"]), r["label"]) for r in abstracts],
        "csldcp, an unrelated title": [
            (other["text"], r["text"], r["label"]) for other, r in zip(unrelated, abstracts, strict=True)
        ],
    }


def titles() -> None:
    """Compare a title and a body in two columns with the same words in one. The first 500 rows are trained on."""
    header("one column, then two", *(f"`{kind}`" for kind in KINDS))
    for name, rows in titled_sets().items():
        one_column = [{"text": f"{title} {body}", "label": label} for title, body, label in rows]
        two_columns = [{"标题": title, "内容": body, "label": label} for title, body, label in rows]
        cells = []
        for kind in KINDS:
            scores = [
                macro_f1_of(zhtk.train(each[:500], kind, holdout=0), each[500:]) for each in (one_column, two_columns)
            ]
            cells.append("{:.1f}, {:.1f}".format(*scores))
        row(name, *cells)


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


run_parts([semi, semi_wordvec, names, titles, audit, cluster, calibration, multilabel, teacher])
