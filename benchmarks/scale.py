"""Measures time and memory as the input grows.

Arguments choose the parts to run: start recipe steps interfaces large extremes kinds huge.

Large inputs are made from tnews, which was not used to tune the speed.
"""

import random
import statistics
import time

from harness import (
    FACEBOOK,
    PEERS,
    REPEATS,
    data,
    header,
    measure,
    race,
    records,
    row,
    run_parts,
    sh,
    spaced,
    speed_header,
    speed_row,
    titles,
    written,
)

import zhtk

RECIPE = "norm | seg | stop | desym"
STEPS = [
    "seg",
    "stop",
    "desym",
    "norm",
    "mask",
    "lower",
    "nonum",
    "stem",
    "lemma",
    "spell",
    "unglue",
    "hash",
    "rare",
    "vectorize",
]


def many_classes(count: int, rows_per_class: int, seed: int) -> str:
    """Return a file of `count` made-up classes.

    Each class comes from one title. Its rows have a third of that title's words, and half of another title's.
    """
    draw = random.Random(seed)
    title_words = [record["tokens"] for record in zhtk.Recipe("seg")(records(data("tnews")))]

    def sample(words: list[str], share: float) -> list[str]:
        return [word for word in words if draw.random() < share]

    texts = (
        (label, sample(title_words[label], 1 / 3) + sample(draw.choice(title_words), 0.5))
        for label in [*range(count)] * rows_per_class
    )
    return written([{"text": "".join(words), "label": label} for label, words in texts])


def cost(command: str) -> str:
    """Run a command, and return its time and peak memory as a table cell."""
    return "{:.1f} s, {:,.0f} MB".format(*measure(command))


def start() -> None:
    """Time each command on one row, which measures its start-up."""
    one = written([{"text": "你好，请问增值税发票丢了怎么办？"}])
    commands = ["--help", *STEPS, f"run '{RECIPE}'"]
    numpy, *ours = race("python -c 'import numpy'", *(f"zhtk {command} < {one}" for command in commands), repeats=7)
    header(f"one row (`import numpy`: {numpy:.3f} s)", "s", "times as long")
    for command, seconds in zip(commands, ours, strict=True):
        row(f"`{command}`".replace("|", r"\|"), seconds, f"{seconds / numpy:.1f}")
    model, times = zhtk.train(records(data("tnews")), holdout=0), []
    for record in records(data("tnews", "test", 2000)):
        started = time.perf_counter()
        model.predict(record["text"])
        times.append(time.perf_counter() - started)
    print(f"\nA loaded linear model answers one title in {1000 * statistics.median(times):.2f} ms (median)")


def recipe() -> None:
    rows = titles(100_000)
    sh("zhtk lexicon show general > stop.txt")
    script = f"python {PEERS / 'jieba_clean.py'} stop.txt < {rows} > out"
    speed_header()
    times = race(f"zhtk run '{RECIPE}' {rows} > out", script, repeats=3)
    speed_row(f"`run '{RECIPE}'`".replace("|", r"\|"), "the same in a jieba script", *times)


def steps() -> None:
    rows = titles(100_000)
    header("command", "100,000 titles", "1,000 long articles", "2,000 English posts")
    for command in [*STEPS, "stats", "dedup", "lexicon suggest"]:
        inputs = rows, data("cnews_long", "all"), data("newsgroups", "all", 2000)
        row(f"`{command}`", *(cost(f"zhtk {command} {path}") for path in inputs))


def interfaces() -> None:
    """Time the same work through `run`, a shell pipe and Python."""
    rows, train = titles(1_000_000), data("thucnews")
    sh(f"{FACEBOOK} {spaced(train)}")
    for kind in "linear", "fasttext":
        sh(f"zhtk train {train} --model {kind} --holdout 0 -o {kind}.zhtk")
    in_python = f"python -c 'import zhtk; zhtk.{{}}(zhtk.read(\"{rows}\"))'"
    groups = {
        "the four steps": {
            "`run`": f"zhtk run '{RECIPE}' {rows}",
            "a shell pipe": f"zhtk norm {rows} | zhtk seg | zhtk stop | zhtk desym",
            "Python": in_python.format(f'Recipe("{RECIPE}")'),
        },
        "prediction": {
            "`fasttext predict-prob`": f"fasttext predict-prob fb.bin {spaced(rows)}",
            "`predict` with `fasttext`": f"zhtk predict -m fasttext.zhtk {rows}",
            "`predict` with `linear`": f"zhtk predict -m linear.zhtk {rows}",
            "Python, with `linear`": in_python.format('load("linear.zhtk").predict'),
        },
    }
    for name, commands in groups.items():
        header(f"{name}, on 1,000,000 titles", "s", "times as long as the first")
        times = race(*(f"{command} > /dev/null" for command in commands.values()), repeats=min(REPEATS, 3))
        for interface, seconds in zip(commands, times, strict=True):
            row(interface, f"{seconds:.1f}", seconds / times[0])


def large() -> None:
    header("command", "100,000 titles", "1,000,000 titles")
    for command in [
        "train -o m.zhtk",
        "predict -m m.zhtk",
        "eval -m m.zhtk",
        "explain -m m.zhtk",
        "drift -m m.zhtk",
        "stats",
        "dedup",
        "keywords",
        "similar --text 房价上涨",
    ]:
        row(f"`{command.split()[0]}`", *(cost(f"zhtk {command} {titles(count)}") for count in (100_000, 1_000_000)))


def huge() -> None:
    header("`train`", "1,000,000 titles", "10,000,000 titles")
    for kind in "fasttext", "linear":
        row(f"`{kind}`", *(cost(f"zhtk train {titles(count)} --model {kind} -o m.zhtk") for count in (10**6, 10**7)))


def extremes() -> None:
    """Measure one very long text, and thousands of classes."""
    text = "".join(record["text"] for record in records(data("cnews_long", "all"))) * 2
    paths = [written([{"text": text[: size // 3]}]) for size in (500_000, 5_000_000)]
    sh(f"zhtk train {data('tnews')} --holdout 0 -o m.zhtk")
    header("one text", "0.5 MB", "5 MB")
    for name, command in {
        "the four steps": f"run '{RECIPE}'",
        "`predict`": "predict -m m.zhtk",
        "`explain`": "explain -m m.zhtk",
    }.items():
        row(name, *(cost(f"zhtk {command} {path}") for path in paths))
    header("10 rows a class", "500 classes", "5,000 classes")
    sets = [many_classes(count, 10, 0) for count in (500, 5000)]
    for kind in "linear", "fasttext":
        row(f"`train --model {kind}`", *(cost(f"zhtk train {path} --model {kind} -o m.zhtk") for path in sets))


def kinds() -> None:
    header("training, with scoring", "10,000 titles", "100,000 titles", "1,000 long articles")
    for kind in ["linear", "fasttext", "lr", "svm", "nb", "knn", "sgnb", "dmnb", "vw", "rules", "ensemble"]:
        inputs = titles(10_000), titles(100_000), data("cnews_long", "all")
        row(f"`{kind}`", *(cost(f"zhtk train {path} --model {kind} -o m.zhtk") for path in inputs))


if __name__ == "__main__":
    run_parts([start, recipe, steps, interfaces, large, extremes, kinds], huge)
