"""Is the traffic still what the model was trained on?

Each check compares two samples, the traffic and the training rows, and must be both beyond chance and large enough to
matter. Together they raise a false alarm less than one time in twenty.
"""

from collections import Counter
from collections.abc import Iterable
from heapq import nsmallest
from typing import Any, TypedDict

import numpy as np
from scipy.stats import chi2_contingency, hypergeom

from zhtk.analysis.new_words import Candidate, candidate_classes, new_words
from zhtk.core.errors import DataError
from zhtk.core.hashing import fingerprints
from zhtk.core.labels import listed
from zhtk.core.rows import Record, identifying_texts, original_texts
from zhtk.io.batch import Batch
from zhtk.models.model import ROWS_AT_ONCE, Model
from zhtk.models.off_topic.detector import UNFAMILIAR, texts_of, words_and_characters
from zhtk.runtime.notes import note, progress
from zhtk.text.masking.identifiers import identifying_words

MOST_ROWS = 20_000
_OTHERS_LEVEL = 0.005
_MOST_BY_CHANCE = 0.03  # the number of words that may stand out so much by chance
_SURE = 0.8
_LEAST_MOVED, _LEAST_LESS_SURE, _LEAST_MORE_UNFAMILIAR = 0.1, 0.05, 0.02  # shares of the rows
_WORDS_SHOWN = 20


class Share(TypedDict):
    before: float
    now: float


class Check(Share):
    p: float
    drifted: bool


class Drift(TypedDict):
    drifted: bool
    rows: int
    compared: int  # different texts among them, or a sample of those
    class_shares: dict[str, Any]  # `moved`, `p`, `drifted`, and a `Share` for each of `classes`
    confidence: Check | None  # the share of rows with a score of 0.8 or more
    unfamiliar: Check | None
    new_words: dict[str, Any] | None  # `drifted`, and the `words`
    candidates: list[Candidate]


def drift(model: Model, batches: Iterable[Batch]) -> Drift:
    total, records = _sample(batches)
    parts, texts = [], []
    for start in range(0, len(records), ROWS_AT_ONCE):
        progress("predicting", start, len(records))
        rows = model.prepare(records[start : start + ROWS_AT_ONCE])
        parts.append(model.answers(rows))
        texts += texts_of(rows)
    is_known = np.concatenate([part.known for part in parts])
    chosen = sum((model.labelling.choose(part.probabilities) & part.known[:, None]).sum(axis=0) for part in parts)
    best = np.concatenate([part.scores.max(axis=1) for part in parts]) * is_known
    found = Drift(
        drifted=False,
        rows=total,
        compared=len(records),
        class_shares=_class_shares(model, np.asarray(chosen)),
        confidence=_confidence(model, int((best >= _SURE).sum()), len(records)),
        unfamiliar=None,
        new_words=None,
        candidates=[],
    )
    if profile := model.profile:
        is_unfamiliar = np.concatenate([part.ceilings <= UNFAMILIAR for part in parts])
        trained, _, unfamiliar = profile.sizes.tolist()
        found["unfamiliar"] = _rise(unfamiliar, trained, int(is_unfamiliar.sum()), len(records), _LEAST_MORE_UNFAMILIAR)
        words = words_and_characters(texts)
        for text, row in zip(texts, words, strict=True):
            row -= identifying_words(text, row)  # the report shows these words, and the recipe may have no `mask`
        is_low = best < profile.low_score
        new = new_words(profile, words, is_low)
        is_new = any(word["by_chance"] < _MOST_BY_CHANCE for word in new)
        found["new_words"] = {"drifted": is_new, "words": new[:_WORDS_SHOWN]}
        found["candidates"] = candidate_classes(
            new, words, original_texts(records), is_low, is_unfamiliar | ~is_known, _MOST_BY_CHANCE
        )
    else:
        note(
            "this model keeps no profile of its texts, so new words cannot be found. Train it again, on 30 rows or more"
        )
    checks: list[Any] = [found["class_shares"], found["confidence"], found["unfamiliar"], found["new_words"]]
    found["drifted"] = any(check["drifted"] for check in filter(None, checks))
    return found


def _sample(batches: Iterable[Batch]) -> tuple[int, list[Record]]:
    """Repeats are one caller, or one script, and no evidence. The lowest fingerprints are a fair sample of the rest."""
    total, kept = 0, dict[int, Record]()
    for batch in batches:
        total += len(batch.records)
        texts = identifying_texts(batch.records)
        rows = zip(fingerprints(texts).tolist(), texts, batch.records, strict=True)
        kept |= {key: record for key, text, record in rows if text.strip()}
        if len(kept) > 2 * MOST_ROWS:
            kept = {key: kept[key] for key in nsmallest(MOST_ROWS, kept)}
        progress("reading rows", total)
    if not kept:
        raise DataError("there are no texts to compare")
    return total, [kept[key] for key in nsmallest(MOST_ROWS, kept)]


def _class_shares(model: Model, now: Any) -> dict[str, Any]:
    before = np.array(list(map(_usual_predictions(model).__getitem__, model.class_names)))
    shares = [counts / max(counts.sum(), 1) for counts in (before, now)]
    moved, table = float(np.abs(shares[0] - shares[1]).sum() / 2), np.array([before, now])
    is_small = table.sum(axis=0) * table.sum(axis=1).min() < 5 * table.sum()  # too small for the test, so pooled
    table = np.column_stack([table[:, ~is_small], table[:, is_small].sum(axis=1)])
    table = table[:, table.any(axis=0)]
    p = float(chi2_contingency(table).pvalue) if table.shape[1] > 1 and table.any(axis=1).all() else 1.0
    classes = {
        name: Share(before=one, now=other)
        for name, one, other in zip(model.class_names, *(part.tolist() for part in shares), strict=True)
    }
    return {"moved": moved, "p": p, "drifted": p < _OTHERS_LEVEL and moved >= _LEAST_MOVED, "classes": classes}


def _usual_predictions(model: Model) -> Counter[str]:
    """On held-out rows, as a model's predictions lean another way than the labels do. Else the labels."""
    if not model.valid:
        return Counter(model.training["class_rows"])
    counts = Counter({name: scores["support"] for name, scores in model.valid["classes"].items()})
    for confusion in model.valid["confusions"]:
        counts.subtract(dict.fromkeys(listed(confusion["label"]), confusion["rows"]))
        counts.update(dict.fromkeys(listed(confusion["pred"] or []), confusion["rows"]))
    return +counts


def _confidence(model: Model, sure: int, rows: int) -> Check | None:
    if not model.valid or not (coverage := model.valid.get("coverage")):
        return None
    scored = model.valid["rows"]
    shares = (at["coverage"] - at.get("backed_off", 0) for at in coverage if at["threshold"] == _SURE)
    usual = round(scored * next(shares, 0))
    doubt = _rise(scored - usual, scored, rows - sure, rows, _LEAST_LESS_SURE)
    return doubt | {"before": 1 - doubt["before"], "now": 1 - doubt["now"]}


def _rise(before: int, trained: int, now: int, rows: int, least: float) -> Check:
    """Fisher's exact test, one-sided."""
    p = float(hypergeom.cdf(before, trained + rows, trained, before + now)) if before + now else 1.0
    is_drifted = p < _OTHERS_LEVEL and now / rows - before / trained >= least
    return {"before": before / trained, "now": now / rows, "p": p, "drifted": is_drifted}
