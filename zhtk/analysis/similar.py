"""How near each row is to a text, by cosine."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.errors import DataError
from zhtk.core.rows import Record, Rows, original_texts, working_texts
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.counting import contiguous
from zhtk.features.ngrams.vectorizer import tfidf_vectors
from zhtk.features.word_vectors.sources import load_vectors
from zhtk.steps.recipe import Recipe


def similarities(records: list[Record], queries: list[str], by: str, word_vectors: str) -> Array:
    """Rows × queries. The queries go through the steps that the rows have had."""
    recipe = Recipe.of_stream(records[0].get("_steps", ""))
    if by == "vector":
        rows, asked = _own_vectors(records, queries, recipe)
    else:
        texts = working_texts(records) + recipe.phases().editing.apply(Rows(queries)).spaced
        if by == "ngrams":
            both = tfidf_vectors(Recipe("norm | lower").apply(Rows(texts)), tuple(contiguous("unit", 2)))
        else:
            table = load_vectors(word_vectors).of_rows(Recipe("norm | seg").apply(Rows(texts)).tokens or [])
            both = Vectors(table, table.shape[1])
        rows, asked = both.take(range(len(records))), both.take(range(len(records), len(texts)))
    return rows.normalised().times(np.ascontiguousarray(asked.normalised().sparse.dense(0, asked.size).T))


def _own_vectors(records: list[Record], queries: list[str], recipe: Recipe) -> tuple[Vectors, Vectors]:
    if not all("vector" in record for record in records):
        raise DataError("not every row has a 'vector'. Run vectorize first, or give --by ngrams")
    vectors, texts = Vectors.from_fields([record["vector"] for record in records], "the input"), original_texts(records)
    if set(texts).issuperset(queries):
        return vectors, vectors.take(list(map(texts.index, queries)))
    if not recipe.makes("vector"):
        raise DataError("zhtk cannot make your own vectors, so --text must be the text of a row. Or give --by ngrams")
    # A stream does not carry what its vectoriser learnt, so that is learnt again.
    fitted, rows = recipe.fitted_on_records(
        [{"text": text, "label": row.get("label")} for text, row in zip(texts, records, strict=True)]
    )
    asked = fitted.apply(Rows(queries)).vectors
    assert rows.vectors is not None and asked is not None
    return rows.vectors, asked
