"""Trains scikit-learn with the features and settings of zhtk's `lr`, `svm` and `nb`. Arguments: KIND CUT_ROWS."""

import pickle
import sys
from operator import methodcaller
from pathlib import Path

import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

CLASSIFIERS = {"lr": LogisticRegression(C=10), "svm": LinearSVC(), "nb": MultinomialNB(alpha=0.1)}

rows = [orjson.loads(line) for line in Path(sys.argv[2]).read_bytes().splitlines()]
features = make_union(
    TfidfVectorizer(
        analyzer="char", ngram_range=(1, 2), preprocessor=methodcaller("replace", " ", ""), sublinear_tf=True
    ),
    TfidfVectorizer(token_pattern=r"\S+", sublinear_tf=True),
)
model = make_pipeline(features, CLASSIFIERS[sys.argv[1]])
model.fit([row["text"] for row in rows], [row["label"] for row in rows])
Path("model.pickle").write_bytes(pickle.dumps(model))
