"""Trains the model that an experienced scikit-learn user would write. Arguments: TRAIN, and TEST to print macro-F1."""

import pickle
import sys
from pathlib import Path

import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC


def read(path):
    rows = [orjson.loads(line) for line in Path(path).read_bytes().splitlines()]
    return [row["text"] for row in rows], [row["label"] for row in rows]


model = make_pipeline(TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True), LinearSVC())
model.fit(*read(sys.argv[1]))
if sys.argv[2:]:
    texts, labels = read(sys.argv[2])
    print(100 * f1_score(labels, model.predict(texts), labels=sorted(set(labels)), average="macro"))
else:
    Path("expert.pickle").write_bytes(pickle.dumps(model))
