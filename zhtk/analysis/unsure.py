"""Choosing the rows most worth labelling next: those that a model finds hardest, and no two alike."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import fingerprints
from zhtk.core.rows import Record, Rows, identifying_texts
from zhtk.features.ngrams.counting import contiguous
from zhtk.features.ngrams.vectorizer import hashed
from zhtk.models.model import Model

_ALIKE = 0.7  # the cosine of character pairs at which two texts are near-duplicates
_BUCKETS = 1 << 20
_CANDIDATES_AT_ONCE = 500


def margins(model: Model, records: list[Record]) -> Array:
    """How near each row is to another answer. It is infinite where a label would teach nothing."""
    probabilities, known = model.probabilities(records)
    return np.where(known, model.labelling.margins(probabilities), np.inf)


def choose(model: Model, records: list[Record], gaps: Array, count: int) -> list[int]:
    """The positions of the closest calls, passing over each that is like an earlier one or like a training row."""
    texts = identifying_texts(records)
    prints = fingerprints(texts)
    gaps = np.where(model.seen.suspects(prints), np.inf, gaps)
    order = np.argsort(gaps, kind="stable")[: np.isfinite(gaps).sum()]
    order = order[np.sort(np.unique(prints[order], return_index=True)[1])]
    chosen: list[int] = []
    for start in range(0, len(order), _CANDIDATES_AT_ONCE):
        earlier, candidates = len(chosen), chosen + order[start : start + _CANDIDATES_AT_ONCE].tolist()
        plain = Rows(["".join(map(_letter_or_space, texts[row].lower())) for row in candidates])
        vectors = hashed(plain, contiguous("unit", 2), _BUCKETS).matrix
        is_alike = (vectors[earlier:] @ vectors.T).toarray() >= _ALIKE
        is_kept = np.arange(len(candidates)) < earlier
        for at, row in enumerate(candidates[earlier:]):
            if not is_alike[at, is_kept].any():
                is_kept[earlier + at] = True
                chosen.append(row)
            if len(chosen) == count:
                return chosen
    return chosen


def _letter_or_space(character: str) -> str:
    return character if character.isalnum() else " "
