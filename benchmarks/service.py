"""Measures a model in use: off-topic detection, drift and the server.

Arguments choose the parts to run: off-topic drift server. `server` needs wrk and FastAPI.
"""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from harness import CHINESE, DATA, ENV, PEERS, WORK, data, header, records, row, run_parts, sh

import zhtk
from zhtk.analysis.drift import detect_drift as find_drift
from zhtk.evaluation.thresholds import calibration_error
from zhtk.io.batch import Batch
from zhtk.models.predictions import OFF_TOPIC_REASON

# For each data set: its catch-all class, which is left out, and the data sets that supply off-topic texts.
OFF_TOPIC = {
    "tax": (None, "smp2017 thucnews waimai kuake_qic"),
    "kuake_qic": ("其他", "smp2017 tax waimai thucnews"),
    "smp2017": ("chat", "tax waimai chnsenticorp"),
    "cic": (None, "tax thucnews kuake_qic smp2017"),
    "nlpcc_car": ("OTHERS", "tax thucnews kuake_qic waimai"),
}
TRAINING_ROWS = 2000
# Reviews of one or two words. They are model-written.
VERDICTS = "满意 不满意 很好 好评 差评 不错 一般 太差了 还行 失望 喜欢 很棒 推荐 不好 好 差 非常满意 还可以 很差 值得"
DRIFT_TRIALS = int(os.environ.get("ZHTK_TRIALS", "40"))
KIND = os.environ.get("ZHTK_KIND", "linear")


def scores_of(model, rows):
    return np.array([answer["score"] or 0 for answer in model.predict(rows)])


def calibration_error_of(model, rows):
    answers = [answer for answer in model.predict(rows) if answer["score"]]
    return calibration_error(*np.array([(one["score"], one["pred"] == one["label"]) for one in answers]).T)


def with_and_without_detector(model, measure, *row_lists):
    return [measure(one, *row_lists) for one in (model, replace(model, off_topic_detector=None))]


def percent_rejected(model, on_topic_rows, rows):
    """Return the share of the rows that fall below the threshold which keeps 95% of the on-topic rows."""
    threshold = np.quantile(scores_of(model, on_topic_rows), 0.05)
    return 100 * (scores_of(model, rows) < threshold).mean()


def percent_called_unlike(model, texts):
    return 100 * np.mean([answer.get("reason") == OFF_TOPIC_REASON for answer in model.predict(texts)])


def off_topic():
    """Print one table of what the off-topic detector gains and what it costs."""
    header("measure", "data", "with the detector", "without it")
    for title, model, texts in short_texts():
        shares = with_and_without_detector(model, percent_called_unlike, texts)
        row("short texts called unlike the training rows, %", title, *(f"{share:.1f}" for share in shares))
    for measure, by_data_set in rejections().items():
        by_data_set["mean"] = np.mean(list(by_data_set.values()), axis=0)
        for name, shares in by_data_set.items():
            row(f"{measure} rejected, %", name, *(f"{share:.1f}" for share in shares))
    for name in CHINESE:
        model = zhtk.train(records(data(name)), KIND)
        errors = with_and_without_detector(model, calibration_error_of, records(data(name, "test")))
        row("calibration error", name, *(f"{error:.3f}" for error in errors))


def short_texts():
    """Yield a description, a model, and texts on its subject that are much shorter than its training rows."""
    for name in "waimai", "chnsenticorp":
        model = zhtk.train(records(data(name, rows=TRAINING_ROWS)), KIND)
        yield f"{name}: 20 verdicts such as 满意", model, VERDICTS.split()
        clauses = (re.split(r"\W+", record["text"])[0] for record in records(data(name, "test")))
        yield f"{name}: first clauses of 2 to 8 characters", model, [one for one in clauses if 2 <= len(one) <= 8]
    inputs = DATA.parent / "inputs"  # two workbooks of tax questions, with a title and a body in each row
    if not inputs.exists():
        return
    sh(f"zhtk train {inputs}/tickets.xlsx --model {KIND} -o tickets.zhtk")
    titles = [json.loads(line)["标题"] for line in sh(f"zhtk convert {inputs}/tickets_test.xlsx").splitlines()]
    yield "tickets: titles without their bodies", zhtk.load(WORK / "tickets.zhtk"), titles


def rejections():
    """Return the shares rejected with and without the detector, for each kind of off-topic text and each data set.

    Each model is trained without the catch-all class and a quarter of the other classes.
    """
    results = defaultdict(dict)
    for name, (catch_all, other_sets) in OFF_TOPIC.items():
        train, test = records(data(name, rows=TRAINING_ROWS)), records(data(name, "test"))
        labels = sorted({record["label"] for record in train} - {catch_all})
        other_rows = [
            record
            for other in other_sets.split()
            for record in random.Random(0).sample(records(data(other, "test")), 200)
        ]
        shares = defaultdict(list)
        for quarter in range(4):  # which classes are left out matters much, so each quarter has a turn
            left_out = set(labels[quarter::4])
            kept = set(labels) - left_out
            model = zhtk.train(with_labels(train, kept), KIND)
            off_topic_rows = {
                "texts of other data sets": other_rows,
                "left-out classes": with_labels(test, left_out),
                "catch-all rows": with_labels(test, {catch_all}),
            }
            for measure, rows in off_topic_rows.items():
                if rows:
                    shares[measure].append(
                        with_and_without_detector(model, percent_rejected, with_labels(test, kept), rows)
                    )
        for measure, of_quarters in shares.items():
            results[measure][name] = np.mean(of_quarters, axis=0)
    return results


def with_labels(rows, labels):
    return [record for record in rows if record["label"] in labels]


def drift():
    """Measure how often `drift` finds a new class, and how often it raises a false alarm.

    Each trial trains without one class. It then checks 1,000 other rows, with and without 50 rows of that class.
    """
    header("set", "training rows", "new class flagged, %", "it leads the candidates, %", "false alarms, %")
    for name, sizes in ("tax", (300, 2000)), ("smp2017", (300, 2000)), ("thucnews", (2000,)):
        pool = list(
            {
                record["text"]: record for part in ("train", "test") for record in records(data(name, part, 10_000))
            }.values()
        )
        large = [
            label for label, count in Counter(record["label"] for record in pool).items() if 50 <= count < len(pool) / 8
        ]
        for size in sizes:
            outcomes, draw = [], random.Random(0)
            for trial in range(DRIFT_TRIALS):
                draw.shuffle(pool)
                label = large[trial % len(large)]
                new, old = (
                    [record for record in pool if record["label"] == label],
                    [record for record in pool if record["label"] != label],
                )
                model = zhtk.train(old[:size], KIND)
                mixed, plain = (
                    find_drift(model, [Batch("", rows, range(len(rows)))])
                    for rows in (old[-950:] + new[:50], old[-1000:])
                )
                examples = mixed["candidates"][0]["examples"] if mixed["candidates"] else []
                leads = any(record["text"] in examples for record in new)
                outcomes.append((mixed["drifted"], leads, plain["drifted"]))
            row(name, size, *(f"{100 * share:.0f}" for share in np.mean(outcomes, axis=0)))


@contextmanager
def serving(command):
    """Start a server on a free port, and yield its process and the wrk command that loads it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(f"exec {command} {port}", shell=True, cwd=WORK, env=ENV, stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield server, f"wrk -t1 -c32 --latency -s post.lua http://127.0.0.1:{port}/predict"
        finally:
            server.terminate()


def parse_wrk(output):
    """Return the requests a second, the 99th percentile in ms, the number of requests and the number that failed."""
    number, unit = re.search(r"99%\s+([\d.]+)(\w+)", output).groups()
    failed = re.findall(r"(?:responses:|connect|read|write|timeout) (\d+)", output)
    rate, made = (re.search(pattern, output)[1] for pattern in (r"Requests/sec:\s+(\d+)", r"(\d+) requests in"))
    return int(rate), float(number) * {"us": 1e-3, "ms": 1, "s": 1e3}[unit], int(made), sum(map(int, failed))


def server():
    """Compare `zhtk serve` with a FastAPI server under load, then watch its memory and reload its model."""
    bodies = [json.dumps({"text": one["text"]}) for one in records(data("thucnews", "test"))]
    (WORK / "bodies").write_text("\n".join(bodies))
    (WORK / "post.lua").write_text(
        'bodies = {}; at = 0; for line in io.lines("bodies") do table.insert(bodies, line) end\n'
        "request = function() at = at % #bodies + 1\n"
        '  return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, bodies[at]) end\n'
    )
    train = data("thucnews", rows=10_000)
    sh(f"zhtk train {train} -o a.zhtk && zhtk train {train} --seed 1 -o b.zhtk && cp a.zhtk live.zhtk")
    header("server", "requests a second", "99th percentile, ms", "requests", "failed")
    with (
        serving(f"python {PEERS}/fastapi_sklearn.py {train}") as (_, peer_load),
        serving("zhtk serve -m live.zhtk --port") as (process, load),
    ):
        loads = {"FastAPI, jieba and scikit-learn": peer_load, "zhtk serve": load}
        _warm_up, *rounds = [{name: parse_wrk(sh(f"{one} -d5s")) for name, one in loads.items()} for _ in range(6)]
        for name in loads:
            rates, slowest, requests, failed = zip(*(results[name] for results in rounds), strict=True)
            row(name, median(rates), median(slowest), sum(requests), sum(failed))
        sizes, made = [resident_megabytes(process)], 0
        while made < 200_000:
            made += parse_wrk(sh(f"{load} -d5s"))[2]
        sizes.append(resident_megabytes(process))
        with subprocess.Popen(f"{load} -d22s", shell=True, cwd=WORK, stdout=subprocess.PIPE, text=True) as loading:
            for turn in range(20):
                time.sleep(1)
                os.replace(shutil.copy(WORK / f"{'ba'[turn % 2]}.zhtk", WORK / "next"), WORK / "live.zhtk")
            row("zhtk serve, across 20 reloads", *parse_wrk(loading.communicate()[0]))
        sizes.append(resident_megabytes(process))
        print(f"\nMemory: {sizes[0]} MB, {sizes[1]} MB after {made:,} requests, {sizes[2]} MB after reloads")


def resident_megabytes(process):
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1000


run_parts([off_topic, drift, server])
