"""Rows as points in a few dimensions, where those on one topic lie together."""

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.features.neighbours import neighbour_links
from zhtk.features.ngrams.counting import contiguous
from zhtk.features.ngrams.vectorizer import tfidf_vectors
from zhtk.features.word_vectors.pretrained import WordVectors
from zhtk.runtime.notes import progress
from zhtk.steps.recipe import Recipe

_FAMILIES = (*contiguous("unit", 1), *contiguous("word", 1))
_MOST_FEATURES = 100_000
_DIMENSIONS = 64
_NEIGHBOURS = 30
_ROWS_A_NEIGHBOUR = 2  # in a cluster of usual size; more neighbours would blur small clusters together
_USUAL_COUNT = 10
_SMOOTHINGS = 3
_MEANING_WEIGHT = 1.5


def project(records: list[Record], count: int | None, seed: int) -> tuple[Array, Array]:
    """The rows with anything in them, and their points, of unit length. `count` is how many clusters are wanted."""
    vectors = _vectors(records)
    placed = np.flatnonzero(vectors.known)
    if not len(placed):
        raise DataError("there is nothing to cluster: every row is empty")
    vectors = vectors.take(placed).normalised()
    if not isinstance(vectors.data, Sparse):
        return placed, vectors.data
    progress("reducing the features")
    # As in correspondence analysis: unscaled, the first dimensions go to a few stock phrases.
    totals = np.abs(vectors.matrix).sum(axis=0)
    scaled = normalize(vectors.matrix.multiply(1 / np.sqrt(totals + totals.mean())).tocsr())
    bases, sizes, _ = randomized_svd(scaled, min(_DIMENSIONS, *scaled.shape), n_iter=4, random_state=seed)
    points = normalize(bases * sizes)
    # Short texts on one topic seldom share a word, but their neighbours' neighbours do.
    if neighbours := min(_NEIGHBOURS, len(placed) // ((count or _USUAL_COUNT) * _ROWS_A_NEIGHBOUR)):
        links = normalize(neighbour_links(vectors, neighbours), "l1")
        for _ in range(_SMOOTHINGS):
            points = links @ points + points / (neighbours + 1)
            points = normalize(points - points.mean(axis=0))
    return placed, points.astype(np.float32)


def _vectors(records: list[Record]) -> Vectors:
    if all("vector" in record for record in records):
        return Vectors.from_fields([record["vector"] for record in records], "the input")
    if any("vector" in record for record in records):
        raise DataError("only some of the rows have a 'vector'. Send all rows through the same steps")
    return tfidf_vectors(_words(records), _FAMILIES, max_features=_MOST_FEATURES)


def with_meaning(points: Array, records: list[Record], word_vectors: WordVectors) -> Array:
    """The records' points beside their word vectors, which alone would blur the jargon of one field."""
    meanings = word_vectors.of_rows(_words(records).tokens or [])
    meanings = normalize(meanings - meanings.mean(axis=0))
    return np.asarray(normalize(np.hstack([points, _MEANING_WEIGHT * meanings])), np.float32)


def _words(records: list[Record]) -> Rows:
    texts = [record.get("text", "") for record in records]
    if all("tokens" in record for record in records):
        rows = Rows(texts, [record["tokens"] for record in records])
    else:
        rows = Recipe("norm | lower | seg | desym").apply(Rows(texts))
    if not any(rows.spaced):
        raise DataError("there is nothing to cluster: no row has a word")
    return rows
