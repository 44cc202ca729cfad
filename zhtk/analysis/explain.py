"""Which words pushed a text towards a class."""

from dataclasses import replace
from itertools import chain, pairwise
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets, unpack_json
from zhtk.core.errors import DataError
from zhtk.core.hashing import lengths_of, slices
from zhtk.core.rows import Record, Rows
from zhtk.features.ngrams.tracing import share_out
from zhtk.io.records import set_aside
from zhtk.models.base import Scores
from zhtk.models.model import Model
from zhtk.steps import LATENESS
from zhtk.steps.vectorize import strategy_of
from zhtk.text.segmenter import Segmenter
from zhtk.text.spacing import rejoin

_DECIMALS = 4
_MOST_OMISSIONS = 64  # a longer text loses runs of words, or its cost would be quadratic
_NUMBERS_AT_ONCE = 1 << 21
_CHARACTERS_AT_ONCE = 1 << 15


class Explainer:
    """A weight is in log odds: of the class against the average other class or, if multi-label, against none."""

    def __init__(self, model: Model) -> None:
        if field := model.unexplainable_field:
            raise DataError(f"this model reads your own {field}, which zhtk cannot trace back to words")
        self._model = model
        self._editing, self._describing = model.recipe.split_before(lambda step: step.makes in LATENESS)
        self._segmenter = Segmenter()
        self._size = max(min(_NUMBERS_AT_ONCE // len(model.labels), _CHARACTERS_AT_ONCE), 1)

    def add_explanations(
        self, records: list[Record], towards: int | None = None, top: int = 0, threshold: float | None = None
    ) -> None:
        """Add the prediction and `explanation`, which is towards the likeliest class unless one is given."""
        if not records:
            return
        model = self._model
        rows = model.prepare(records, self._editing)
        set_aside(records, ["explanation"])
        for start, end in slices(lengths_of(rows.spaced), self._size):
            part = rows.between(start, end)
            scores = model.classifier.scores(described := self._describing.apply(part))
            model.write_predictions(records[start:end], model.answers(described, scores), top, threshold)
            self._explain(records[start:end], part, described, scores, towards)

    def _explain(self, records: list[Record], rows: Rows, described: Rows, scores: Scores, towards: int | None) -> None:
        model, (values, known) = self._model, scores
        classes = values.argmax(axis=1) if towards is None else np.full(len(rows), towards)
        words = self._segmenter.cut(rows.texts) if rows.tokens is None else list(rows.tokens)
        odds = self._odds(values, classes)
        exact = self._exactly(described, words, classes)
        weights = self._by_omission(rows, words, classes, odds) if exact is None else exact
        for row, (start, end) in enumerate(pairwise(offsets(lengths_of(words)).tolist())):
            pairs = zip(words[row], (weights[start:end].round(_DECIMALS) + 0.0).tolist(), strict=True)
            explanation = {
                "label": model.labels[classes[row]],
                "method": "omission" if exact is None else "exact",
                "total": round(float(odds[row]) + model.calibration.offset, _DECIMALS),
                "words": [{"word": word, "weight": weight} for word, weight in pairs],
            }
            records[row]["explanation"] = explanation if known[row] else None

    def _contrast(self, values: Array) -> Array:
        return self._model.labelling.log_odds(values.astype(np.float64) * self._model.calibration.sharpness)

    def _odds(self, values: Array, classes: Array) -> Array:
        return np.asarray(self._contrast(values)[np.arange(len(values)), classes])

    def _exactly(self, rows: Rows, words: list[list[str]], classes: Array) -> Array | None:
        terms = self._model.classifier.terms(rows)
        if terms is None:
            return None
        strategy = strategy_of(self._describing.steps)
        if not (ngrams := terms.ngrams or (strategy and strategy.ngrams(rows))):
            return None
        entries, (families, vocabulary) = terms.entries, ngrams
        amounts, row_of = entries.values.astype(np.float64), entries.row_of_entry
        for start in range(0, len(amounts), self._size):
            at = slice(start, start + self._size)
            amounts[at] *= self._odds(terms.weights(entries.indices[at]), classes[row_of[at]])
        keyed = entries._replace(indices=vocabulary.keys[entries.indices], values=amounts)
        weights = share_out(keyed, rows, families, words)
        if terms.word_scores:
            return np.asarray(weights + self._odds(terms.word_scores(words), np.repeat(classes, lengths_of(words))))
        return weights

    def _by_omission(self, rows: Rows, words: list[list[str]], classes: Array, odds: Array) -> Array:
        spans = [(row, *span) for row, cut in enumerate(words) for span in _runs(len(cut))]
        sizes = lengths_of(rows.spaced)[[row for row, _, _ in spans]]
        weights = []
        if not spans:
            return np.zeros(0)
        for first, last in slices(sizes, self._size):
            part = spans[first:last]
            at, starts, ends = np.array(part).T
            if rows.tokens is None:
                blanked = ([*words[row][:a], *[""] * (b - a), *words[row][b:]] for row, a, b in part)
                shorter = Rows([rejoin(rows.texts[row], words[row], cut) for row, cut in zip(at, blanked, strict=True)])
            else:
                shorter = replace(
                    rows.take(at.tolist()), tokens=[words[row][:a] + words[row][b:] for row, a, b in part]
                )
            values, known = self._model.classifier.scores(self._describing.apply(shorter))
            left = np.where(known, self._odds(values, classes[at]), 0)
            weights.append(np.repeat((odds[at] - left) / (ends - starts), ends - starts))
        return np.concatenate(weights)

    def strongest(self, count: int) -> list[dict[str, Any]]:
        """For each class, the common training words that speak most for it when they stand alone."""
        model, words = self._model, unpack_json(self._model.words)
        best: list[list[tuple[float, str]]] = [[] for _ in model.labels]
        for start in range(0, len(words), self._size):
            part = words[start : start + self._size]
            rows = Rows(["", *part], [[], *([word] for word in part)] if model.reads_tokens else None)
            values, known = model.classifier.scores(self._describing.apply(rows))
            gains = (self._contrast(values[1:]) - self._contrast(values[:1])) * known[1:, None]
            for at, rows_of_class in enumerate(np.argsort(-gains, axis=0, kind="stable")[:count].T.tolist()):
                found = ((round(float(gains[row, at]), _DECIMALS), part[row]) for row in rows_of_class)
                best[at] = sorted(chain(best[at], found), key=lambda pair: -pair[0])[:count]
        return [
            {"label": label, "words": [{"word": word, "weight": weight} for weight, word in pairs if weight > 0]}
            for label, pairs in zip(model.labels, best, strict=True)
        ]


def _runs(words: int) -> list[tuple[int, int]]:
    count = min(words, _MOST_OMISSIONS)
    return [(words * at // count, words * (at + 1) // count) for at in range(count)]
