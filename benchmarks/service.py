"""Measures a model in use: off-topic detection, calibration, drift and the server.

Arguments choose the parts to run: off-topic calibration drift server. `server` needs wrk and FastAPI.
"""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
from harness import CHINESE, ENV, PEERS, WORK, data, header, records, row, run_parts, sh

import zhtk
from zhtk.analysis.drift import detect_drift as find_drift
from zhtk.evaluation.thresholds import calibration_error
from zhtk.io.batch import Batch

# For each data set: its catch-all class, which is left out, and the data sets that supply off-topic texts.
OFF_TOPIC = {
    "tax": (None, "smp2017 thucnews waimai kuake_qic"),
    "kuake_qic": ("其他", "smp2017 tax waimai thucnews"),
    "smp2017": ("chat", "tax waimai chnsenticorp"),
}
KIND = os.environ.get("ZHTK_KIND", "linear")


def scores_of(model, rows):
    return np.array([answer["score"] or 0 for answer in model.predict(rows)])


def calibration_error_of(model, rows):
    answers = [answer for answer in model.predict(rows) if answer["score"]]
    return calibration_error(*np.array([(one["score"], one["pred"] == one["label"]) for one in answers]).T)


def off_topic():
    """Measure how many off-topic texts fall below the threshold that keeps 95% of the on-topic ones."""
    header("set", "rows", "rejected, %", "at 0.8 or more, %", "calibration error", "the same, with no score cap")
    for name, (catch_all, others) in OFF_TOPIC.items():
        train, test = (
            [one for one in records(data(name, part)) if one["label"] != catch_all] for part in ("train", "test")
        )
        off_topic_rows = [one for other in others.split() for one in records(data(other, "test", 200))]
        for size in 300, 2000:
            model = zhtk.train(train[:size], KIND)
            threshold, scores = np.quantile(scores_of(model, test[:600]), 0.05), scores_of(model, off_topic_rows)
            errors = (
                f"{calibration_error_of(one, test):.3f}" for one in (model, replace(model, off_topic_detector=None))
            )
            row(name, size, 100 * (scores < threshold).mean(), 100 * (scores >= 0.8).mean(), *errors)


def calibration():
    header("all training rows", "calibration error", "the same, with no score cap")
    for name in CHINESE:
        model, test = zhtk.train(records(data(name)), KIND), records(data(name, "test"))
        row(
            name,
            *(f"{calibration_error_of(one, test):.3f}" for one in (model, replace(model, off_topic_detector=None))),
        )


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
            for trial in range(40):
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


run_parts([off_topic, calibration, drift, server])
