"""Compares `vectorize` and the classical kinds of model with scikit-learn and with Zhang et al., on thucnews."""

import json

import numpy as np
from harness import (
    PEERS,
    WORK,
    data,
    header,
    macro_f1,
    measure,
    race,
    records,
    row,
    seconds,
    sh,
    speed_header,
    speed_row,
    written,
)
from scipy.sparse import load_npz

from zhtk import Recipe

# The best macro-F1 that Zhang et al. report for each kind.
ZHANG = {"lr": 88.99, "svm": 89.37, "nb": 89.31, "rf": 89.20}

train, test = data("thucnews"), data("thucnews", "test")
for kind in "lr", "svm", "knn", "rf", "dmnb":  # fills numba's cache
    sh(f"zhtk train {data('tax')} --model {kind} -o warm.zhtk")

# zhtk never counts a space between Han characters, so both sides get titles without spaces.
unspaced = (json.dumps({"text": "".join(record["text"].split())}, ensure_ascii=False) for record in records(train))
(WORK / "titles.jsonl").write_text("\n".join(unspaced), encoding="utf-8")

speed_header()
times = race(
    "zhtk vectorize --char-ngrams 1-3 titles.jsonl -o ours.npz",
    f"python {PEERS / 'sklearn_tfidf.py'} titles.jsonl theirs.npz",
    repeats=3,
)
speed_row("`vectorize --char-ngrams 1-3 -o x.npz`", "`TfidfVectorizer`", *times)
# Both sides get ready-cut words, or this would mostly measure jieba.
segmented = written(
    [{"text": " ".join(record["tokens"]), "label": record["label"]} for record in Recipe("seg")(records(train))]
)
for kind in "lr", "svm", "nb":
    ours = f"zhtk train {segmented} --steps 'seg --mode space' --model {kind} --holdout 0 -o m.zhtk"
    times = race(ours, f"python {PEERS / 'sklearn_kind.py'} {kind} {segmented}", repeats=1)
    speed_row(f"`train --model {kind} --holdout 0`", "scikit-learn", *times)

in_order = np.argsort(np.load(WORK / "ours.npz")["features"])
difference = abs(load_npz(WORK / "ours.npz")[:, in_order] - load_npz(WORK / "theirs.npz")).max()
print(f"\nLargest difference from TfidfVectorizer's values: {difference:.1e}")

header("kind", "macro-F1", "Zhang et al.'s best", "training, s", "file, MB")
for kind in "lr", "svm", "nb", "rf", "knn", "sgnb", "dmnb", "vw", "rules", "ensemble":
    time = seconds(f"zhtk train {train} --model {kind} --holdout 0 -o {kind}.zhtk")
    size = (WORK / f"{kind}.zhtk").stat().st_size / 1e6
    row(f"`{kind}`", macro_f1(f"{kind}.zhtk", test), ZHANG.get(kind, ""), f"{time:.1f}", f"{size:.0f}")

command = f"zhtk predict -m knn.zhtk --jobs 1 {test}"
print(f"\nknn predicts the 10,000 test rows in {seconds(command):.1f} s and {measure(command)[1]:.0f} MB")
