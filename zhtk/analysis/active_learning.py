"""Chooses the rows to label next (active learning): the least confident predictions, without near-duplicates."""

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import fingerprints
from zhtk.core.rows import Record, Rows, identifying_texts
from zhtk.features.ngrams.counting import contiguous_families
from zhtk.features.ngrams.vectorizer import hashed_vectors
from zhtk.models.model import Model

_NEAR_DUPLICATE_COSINE = 0.7  # two texts are near-duplicates if their character n-grams are this similar
_BUCKETS = 1 << 20  # the n-grams are hashed into this many features
_CANDIDATES_PER_CHUNK = 500


def margins(model: Model, records: list[Record]) -> Array:
    """Return each row's margin: how far its prediction is from changing.

    A row that has no known feature gets an infinite margin, so that it is never chosen.
    """
    probabilities, has_known_features = model.probabilities(records)
    return np.where(has_known_features, model.labelling.margins(probabilities), np.inf)


def choose_rows_to_label(model: Model, records: list[Record], row_margins: Array, count: int) -> list[int]:
    """Return the positions of up to `count` rows with the smallest margins.

    A row is skipped if the model was trained on it, or if it is a near-duplicate of a row that is already chosen.
    """
    texts = identifying_texts(records)
    keys = fingerprints(texts)
    row_margins = np.where(model.seen_texts.may_be_training_text(keys), np.inf, row_margins)
    order = np.argsort(row_margins, kind="stable")[: np.isfinite(row_margins).sum()]
    order = order[np.sort(np.unique(keys[order], return_index=True)[1])]  # one copy of each text
    chosen: list[int] = []
    for start in range(0, len(order), _CANDIDATES_PER_CHUNK):
        chosen_before = len(chosen)
        candidates = chosen + order[start : start + _CANDIDATES_PER_CHUNK].tolist()
        cleaned_rows = Rows(["".join(map(_letter_or_space, texts[row].lower())) for row in candidates])
        vectors = hashed_vectors(cleaned_rows, contiguous_families("unit", 2), _BUCKETS).matrix
        is_near_duplicate = (vectors[chosen_before:] @ vectors.T).toarray() >= _NEAR_DUPLICATE_COSINE
        is_kept = np.arange(len(candidates)) < chosen_before
        for index, row in enumerate(candidates[chosen_before:]):
            if not is_near_duplicate[index, is_kept].any():
                is_kept[chosen_before + index] = True
                chosen.append(row)
            if len(chosen) == count:
                return chosen
    return chosen


def _letter_or_space(character: str) -> str:
    return character if character.isalnum() else " "
