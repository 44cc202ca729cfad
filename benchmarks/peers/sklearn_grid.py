"""Runs a grid with jieba and a cross-validated scikit-learn pipeline for each cell. Arguments: ROWS STOPWORDS."""

import itertools
import re
import sys
from operator import methodcaller
from pathlib import Path

import jieba
import orjson
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

rows = [orjson.loads(line) for line in Path(sys.argv[1]).read_bytes().splitlines()]
stop_words = set(Path(sys.argv[2]).read_text(encoding="utf-8").split())
labels = [row["label"] for row in rows]
words = [jieba.lcut(row["text"]) for row in rows]

for seg, stop, desym in itertools.product([False, True], repeat=3):
    kept = [[w for w in row if not (stop and w in stop_words) and (not desym or re.search(r"\w", w))] for row in words]
    texts = [(" " if seg else "").join(row) for row in kept]
    settings = {"analyzer": methodcaller("split")} if seg else {"analyzer": "char", "ngram_range": (1, 2)}
    for classifier in LogisticRegression(C=10), LinearSVC(), MultinomialNB(alpha=0.1):
        pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True, **settings), classifier)
        print(
            seg, stop, desym, classifier, cross_val_score(pipeline, texts, labels, scoring="f1_macro", n_jobs=2).mean()
        )
