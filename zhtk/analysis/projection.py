"""Turns rows into low-dimensional points for clustering, so that rows on one topic lie close together."""

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.features.neighbours import neighbour_links
from zhtk.features.ngrams.counting import contiguous_families
from zhtk.features.ngrams.vectorizer import tfidf_vectors
from zhtk.features.word_vectors.pretrained import WordVectors
from zhtk.runtime.notes import progress
from zhtk.steps.recipe import Recipe

_FAMILIES = (*contiguous_families("unit", 1), *contiguous_families("word", 1))  # single characters and single words
_MAX_FEATURES = 100_000
_DIMENSIONS = 64  # how many dimensions the SVD keeps
_MAX_NEIGHBOURS = 30  # each point is averaged with up to this many of its nearest neighbours
_CLUSTER_ROWS_PER_NEIGHBOUR = 2  # limits the neighbours, as too many would blur small clusters together
_ASSUMED_CLUSTERS = 10  # for that limit, if the number of clusters is not given
_SMOOTHING_ROUNDS = 3
_WORD_VECTOR_WEIGHT = 1.5  # relative to the n-gram points


def project(records: list[Record], count: int | None, seed: int) -> tuple[Array, Array]:
    """Return the positions of the rows that are not empty, and a point of unit length for each.

    `count` is the number of clusters that is wanted, if it is known.
    """
    vectors = _row_vectors(records)
    nonempty_rows = np.flatnonzero(vectors.is_nonzero)
    if not len(nonempty_rows):
        raise DataError("there is nothing to cluster: every row is empty")
    vectors = vectors.take(nonempty_rows).normalised()
    if not isinstance(vectors.data, Sparse):
        return nonempty_rows, vectors.data
    progress("reducing the features")
    # Scale frequent features down, as in correspondence analysis. Otherwise common phrases dominate the SVD.
    totals = np.abs(vectors.matrix).sum(axis=0)
    scaled = normalize(vectors.matrix.multiply(1 / np.sqrt(totals + totals.mean())).tocsr())
    left_vectors, singular_values, _ = randomized_svd(
        scaled, min(_DIMENSIONS, *scaled.shape), n_iter=4, random_state=seed
    )
    points = normalize(left_vectors * singular_values)
    # Short texts on one topic seldom share a word, but their neighbours' neighbours do.
    if neighbours := min(
        _MAX_NEIGHBOURS, len(nonempty_rows) // ((count or _ASSUMED_CLUSTERS) * _CLUSTER_ROWS_PER_NEIGHBOUR)
    ):
        links = normalize(neighbour_links(vectors, neighbours), "l1")
        for _ in range(_SMOOTHING_ROUNDS):
            points = links @ points + points / (neighbours + 1)
            points = normalize(points - points.mean(axis=0))
    return nonempty_rows, points.astype(np.float32)


def _row_vectors(records: list[Record]) -> Vectors:
    """Return the records' own vectors or, if they have none, TF-IDF vectors."""
    if all("vector" in record for record in records):
        return Vectors.from_fields([record["vector"] for record in records], "the input")
    if any("vector" in record for record in records):
        raise DataError("only some of the rows have a 'vector'. Send all rows through the same steps")
    return tfidf_vectors(_tokenised_rows(records), _FAMILIES, max_features=_MAX_FEATURES)


def with_word_vectors(points: Array, records: list[Record], word_vectors: WordVectors) -> Array:
    """Return the points with each row's pretrained word vector appended.

    The points are kept because word vectors alone do not distinguish the technical terms of one field.
    """
    embeddings = word_vectors.row_vectors(_tokenised_rows(records).tokens or [])
    embeddings = normalize(embeddings - embeddings.mean(axis=0))
    return np.asarray(normalize(np.hstack([points, _WORD_VECTOR_WEIGHT * embeddings])), np.float32)


def _tokenised_rows(records: list[Record]) -> Rows:
    """Return the rows with tokens: the records' tokens if every record has them, or else a standard recipe's."""
    texts = [record.get("text", "") for record in records]
    if all("tokens" in record for record in records):
        rows = Rows(texts, [record["tokens"] for record in records])
    else:
        rows = Recipe("norm | lower | seg | desym").apply(Rows(texts))
    if not any(rows.spaced_texts):
        raise DataError("there is nothing to cluster: no row has a word")
    return rows
