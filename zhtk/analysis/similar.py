"""Measures the cosine similarity between rows and query texts."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows, original_texts, working_texts
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import contiguous_families
from zhtk.features.ngrams.vectorizer import tfidf_vectors
from zhtk.features.word_vectors.sources import load_vectors
from zhtk.steps.recipe import Recipe


def similarities(records: list[Record], queries: list[str], by: str, word_vectors: str) -> Array:
    """Return the cosine similarities, as rows × queries.

    The queries first go through the same steps as the rows did. `by` is the value of --by, which chooses the rows' own
    vectors, character n-grams or word vectors.
    """
    recipe = Recipe.from_steps_field(records[0].get("_steps", ""))
    if by == "vector":
        row_vectors, query_vectors = _vectors_from_field(records, queries, recipe)
    else:
        texts = working_texts(records) + recipe.phases().editing.apply(Rows(queries)).spaced_texts
        if by == "ngrams":
            all_vectors = tfidf_vectors(
                Recipe("norm | lower").apply(Rows(texts)), tuple(contiguous_families("unit", 2))
            )
        else:
            embeddings = load_vectors(word_vectors).row_vectors(Recipe("norm | seg").apply(Rows(texts)).tokens or [])
            all_vectors = Vectors(embeddings, embeddings.shape[1])
        row_vectors = all_vectors.take(range(len(records)))
        query_vectors = all_vectors.take(range(len(records), len(texts)))
    return row_vectors.normalised().matmul(
        np.ascontiguousarray(query_vectors.normalised().sparse.dense_columns(0, query_vectors.size).T)
    )


def _vectors_from_field(records: list[Record], queries: list[str], recipe: Recipe) -> tuple[Vectors, Vectors]:
    """Return the rows' vectors, and the queries' vectors in the same space, for rows that have a `vector` field."""
    if not all("vector" in record for record in records):
        raise DataError("not every row has a 'vector'. Run vectorize first, or give --by ngrams")
    vectors = Vectors.from_fields([record["vector"] for record in records], "the input")
    texts = original_texts(records)
    if set(texts).issuperset(queries):
        return vectors, vectors.take(list(map(texts.index, queries)))
    if not recipe.adds_field("vector"):
        raise DataError("zhtk cannot make your own vectors, so --text must be the text of a row. Or give --by ngrams")
    # The input does not include the fitted vectoriser, so fit the recipe again.
    fitted, rows = recipe.fitted_on_records(
        [{"text": text, "label": row.get("label")} for text, row in zip(texts, records, strict=True)]
    )
    query_vectors = fitted.apply(Rows(queries)).vectors
    assert rows.vectors is not None and query_vectors is not None
    return rows.vectors, query_vectors
