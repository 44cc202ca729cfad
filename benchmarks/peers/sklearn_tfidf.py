"""Writes character 1-3-gram TF-IDF to an npz file. Arguments: INPUT OUTPUT."""

import sys
from pathlib import Path

import orjson
from scipy.sparse import save_npz
from sklearn.feature_extraction.text import TfidfVectorizer

texts = [orjson.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
vectors = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), lowercase=False).fit_transform(texts)
save_npz(sys.argv[2], vectors, compressed=False)
