"""Checks that reported metrics are honest, and that a broken pipe never saves a model.

Arguments choose the parts to run: intervals chance kills intervals-dev.

`intervals-dev` is for choosing settings: it takes the true macro-F1 from training rows outside the sample.
"""

import os
import random
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import mean

from harness import CHINESE, ENV, WORK, data, header, macro_f1_of, records, row, run_parts, seconds

import zhtk

SAMPLES = 105
SIZES = 30, 60, 120, 300, 600


def _simulate(seed: int, truth_from_test: bool) -> None:
    """Train on many small samples, and print how often the reported interval holds the true macro-F1."""
    draw, results = random.Random(seed), []
    for name in CHINESE:
        pool, test = records(data(name)), records(data(name, "test"))
        for size in SIZES * (SAMPLES // len(CHINESE) // len(SIZES)):
            draw.shuffle(pool)
            model = zhtk.train(pool[:size])
            true = macro_f1_of(model, test if truth_from_test else pool[size : size + 2000])
            low, high = (100 * bound for bound in model.valid["macro_f1_ci"])
            results.append((name, size, low <= true <= high, 100 * model.valid["macro_f1"] - true, high - low))
    header("samples", "count", "the interval holds, %", "reported less true", "interval's width")
    groups = {f"{size} rows": [one for one in results if one[1] == size] for size in SIZES}
    groups |= {name: [one for one in results if one[0] == name] for name in CHINESE} | {"all": results}
    for title, group in groups.items():
        holds, bias, width = map(mean, list(zip(*group, strict=True))[2:])
        row(title, len(group), f"{100 * holds:.0f}", f"{bias:+.1f}", f"{width:.0f}")


def intervals() -> None:
    _simulate(0, truth_from_test=True)


def intervals_dev() -> None:
    _simulate(1, truth_from_test=False)


def chance() -> None:
    """Train on random labels. An accuracy well above 50% would show that the held-out rows leak into training."""
    texts = [record["text"] for record in records(data("thucnews", rows=1000))]
    setups = {f"`{kind}`": {"model": kind} for kind in ("linear", "fasttext", "svm", "knn", "rf", "rules", "textcnn")}
    setups["`ensemble`, stacked"] = {"model": "ensemble", "settings": {"method": "stack", "members": "linear,nb"}}
    setups["`textcnn`, stopped early"] = {"model": "textcnn", "settings": {"patience": 3}}
    setups["`--semi em`"] = {"semi": "em"}
    header("on 400 coin flips", "mean accuracy of 12 seeds")
    for title, setup in setups.items():
        scores = []
        for seed in range(12):
            draw = random.Random(seed)
            rows = [{"text": text, "label": draw.randrange(2)} for text in texts[:400]]
            rows += [{"text": text} for text in texts[400:] if "semi" in setup]
            scores.append(zhtk.train(rows, seed=seed, **setup).valid)
        row(title, 100 * mean(metrics["accuracy"] for metrics in scores))


def _killed_pipe(stages: list[str], victim: int, delay: float) -> bool | None:
    """Run a pipe and kill one stage. Return whether the pipe wrongly saved a model or did not exit with status 1.

    Return None if the stage had ended before the kill.
    """
    processes: list[subprocess.Popen] = []
    quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "cwd": WORK, "env": ENV}
    for stage in stages:
        source = processes[-1].stdout if processes else subprocess.DEVNULL
        processes.append(subprocess.Popen(stage.split(), stdin=source, **quiet))
        if len(processes) > 1:
            source.close()
    time.sleep(delay)
    processes[victim].kill()
    statuses = [process.wait() for process in processes]
    was_saved = (WORK / "killed.zhtk").exists()
    (WORK / "killed.zhtk").unlink(missing_ok=True)
    if statuses[victim] != -signal.SIGKILL:
        return None
    return was_saved or statuses[-1] != 1


def kills() -> None:
    """Check that a pipe with a killed stage saves nothing, and that a healthy pipe is never refused."""
    titles = data("thucnews")
    few = data("thucnews", rows=2000)
    draw = random.Random(0)
    train = "zhtk train --model nb --holdout 0 -o"
    longest, outcomes = seconds(f"zhtk seg {titles} | zhtk stop > {os.devnull}"), []
    while len(outcomes) < 50:
        stages = [f"zhtk seg {titles}", "zhtk stop"]
        if draw.randrange(2):
            stages.append("grep -v 体育")
        stages.append(f"{train} killed.zhtk")
        if (outcome := _killed_pipe(stages, draw.randrange(2), draw.uniform(0, longest))) is not None:
            outcomes.append(outcome)

    def is_refused(number: int) -> bool:
        middle = ["zhtk stop", "head -1000", "grep -v 体育 | zhtk stop", "zhtk stop | head -500 | sort"][number % 4]
        command = f"zhtk seg {few} | {middle} | {train} sound{number}.zhtk"
        return subprocess.run(["bash", "-c", command], cwd=WORK, env=ENV, capture_output=True).returncode != 0

    with ThreadPoolExecutor(20) as pool:
        alarms = list(pool.map(is_refused, range(200)))
    header("pipes", "count", "that went wrong")
    row("with a stage killed at a random time: a model saved, or no exit status 1", len(outcomes), sum(outcomes))
    row("sound, 20 at once, most with `head` or `grep`: refused", len(alarms), sum(alarms))


run_parts([intervals, chance, kills], intervals_dev)
