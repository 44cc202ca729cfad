"""`linear`'s n-grams and a head on pretrained vectors, each weighted by how it does on rows that it has not seen."""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from zhtk.core.arrays import Array, nest, unit_rows, unnest
from zhtk.core.errors import DataError
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.core.splits import folds
from zhtk.io.model_file.state import State
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.blends.heads import Head, block_scales, discriminant, standardised, weighted_sum
from zhtk.models.calibration import MOST_NUMBERS
from zhtk.models.classical.linear import Linear, LinearSettings
from zhtk.models.labelling import Labelling
from zhtk.models.stacking import member_weights
from zhtk.runtime.notes import watching

_FOLDS = 5
_ROWS_TO_WEIGH_ON = 1500
_FOLDS_WITHOUT_REFIT = 50  # a model of all rows but one such fold is as good as one of all
_NUMBERS_FOR_THREADS = 10_000_000
_BALANCE = 0.5  # of the classes, in choosing the weights
# What few rows fall back on. They were chosen by cross-validation on eight Chinese data sets.
_USUAL_NGRAMS, _USUAL_HEAD, _USUAL_DESCRIPTIONS = 0.5, 0.2, 0.5


class _Members(NamedTuple):
    ngrams: Linear
    heads: list[Head]  # from the labels, then any from the classes' descriptions
    is_learnt: Array  # for each class


class Blend(Kind):
    settings: LinearSettings
    learns_soft_labels = True

    def load_knowledge(self) -> None:
        """Fetch what is pretrained, and put it in the state."""
        raise NotImplementedError

    def check_knowledge(self, state: State) -> int | None:
        """The length of a row's vector, if the state tells it."""
        raise NotImplementedError

    def vectors(self, rows: Rows) -> Array:
        """Zeros for a row in which nothing is known."""
        raise NotImplementedError

    @property
    def block_weights(self) -> tuple[float, ...]:
        """A row's vector may be several of one length, side by side."""
        return (1.0,)

    def description_directions(self, descriptions: Rows, scales: Array) -> list[Array]:
        """For each way of comparing a row with them: descriptions × dimensions."""
        vectors = self.vectors(descriptions)
        return [unit_rows((vectors - vectors.mean(axis=0)) * scales) * scales * vectors.any(axis=1, keepdims=True)]

    @classmethod
    def meaningless_settings(cls, labelling: Labelling, class_count: int) -> dict[str, str]:
        return Linear.meaningless_settings(labelling, class_count)

    def _new_ngrams(self) -> Linear:
        return Linear(self.kind, {field.name: getattr(self.settings, field.name) for field in fields(LinearSettings)})

    @cached_property
    def ngrams(self) -> Linear:
        ngrams = self._new_ngrams()
        ngrams.state = unnest("ngrams", self.state)
        return ngrams

    @property
    def head(self) -> Head:
        return Head(self.state["weights"], self.state["bias"])

    @property
    def feature_count(self) -> int:
        return self.ngrams.feature_count + len(self.head.weights)

    def fit(self, examples: Examples) -> None:
        self.device = examples.device
        self.load_knowledge()
        vectors = self.vectors(examples.rows)
        # On small matrices, BLAS's threads only wait for each other, and on a busy machine they wait long.
        with threadpool_limits(1 if vectors.size < _NUMBERS_FOR_THREADS else None, "blas"):
            weights, members = self._weigh(examples, vectors)
            members = members or self._members(examples, vectors)
        head = weighted_sum(members.heads, weights[1:])
        self.state |= nest("ngrams", members.ngrams.state) | head._asdict()
        self.state["ngram_weight"] = weights[:1].astype(np.float32)
        self.settings = replace(self.settings, **members.ngrams.parameters())

    def match_descriptions(self, examples: Examples) -> tuple[Scores, Array]:
        """Each row's scores by its meaning alone, and the rows as points whose products say how alike they are."""
        self.device = examples.device
        self.load_knowledge()
        vectors = self.vectors(examples.rows)
        scales, known = self._scales(examples, vectors), np.asarray(vectors.any(axis=1))
        heads = self._description_heads(examples, vectors, scales)
        points = unit_rows((vectors - vectors.mean(axis=0)) * scales) * known[:, None]
        return Scores(weighted_sum(heads, np.ones(len(heads))).scores(vectors), known), points

    def _scales(self, examples: Examples, vectors: Array) -> Array:
        return block_scales(_of_texts(examples, vectors)[:20_000], self.block_weights)

    def _members(self, examples: Examples, vectors: Array) -> _Members:
        ngrams = self._new_ngrams()
        ngrams.fit(examples)
        scales = self._scales(examples, vectors)
        # A description is unlike the texts of its class, and would drag their mean away.
        at = np.flatnonzero(vectors.any(axis=1) & ~examples.is_description)
        head = Head(np.zeros((len(scales), examples.class_count)), np.zeros(examples.class_count))
        if len(at):
            known, alone = vectors if len(at) == len(vectors) else vectors[at], not examples.labelling.is_exclusive
            head = discriminant(known, examples.targets.take_rows(at), examples.class_count, scales, alone)
        return _Members(ngrams, [head, *self._description_heads(examples, vectors, scales)], examples.has_rows)

    def _description_heads(self, examples: Examples, vectors: Array, scales: Array) -> list[Head]:
        if not examples.is_description.any():
            return []
        described = examples.where(examples.is_description)
        of_class = Sparse.one_hot(described.classes).transposed(examples.class_count)
        ways = self.description_directions(described.rows, scales)
        return [standardised(of_class.times(directions).T, _of_texts(examples, vectors)) for directions in ways]

    def _weigh(self, examples: Examples, vectors: Array) -> tuple[Array, _Members | None]:
        """Each member's weight and, on so many rows that one fold is never missed, the members themselves."""
        wanted = min(_ROWS_TO_WEIGH_ON, MOST_NUMBERS // examples.class_count)
        count = max(_FOLDS, len(examples) // wanted)
        fold_of = np.where(examples.is_description, -1, folds(examples.classes, examples.groups, count, examples.seed))
        scores: list[Array] = []
        scored: list[int] = []
        members = None
        for fold in np.unique(fold_of[fold_of >= 0]):
            if len(scored) > 0.9 * wanted:
                break
            rest = fold_of != fold
            if len(np.unique(examples.classes[rest])) < 2:
                continue
            try:
                with watching(None):
                    members = self._members(examples.where(rest), vectors[rest])
            except DataError:  # too little is left to learn from
                continue
            at = np.flatnonzero(~rest & members.is_learnt[examples.classes])
            if len(at):
                scores.append(_scores_of(members, examples.rows.take(at.tolist()), vectors[at]))
                scored += at.tolist()
        ways = 0
        if examples.is_description.any():
            ways = len(self._description_heads(examples, vectors, self._scales(examples, vectors)))
        usual = np.array([_USUAL_NGRAMS, _USUAL_HEAD, *[_USUAL_DESCRIPTIONS] * ways])
        if not scored:
            return usual, None
        targets = examples.targets.take_rows(np.array(scored)).dense(0, examples.class_count)
        is_exclusive = examples.labelling.is_exclusive
        row_weights = examples.class_weights(_BALANCE * is_exclusive)[examples.classes[scored]]
        weights = member_weights(np.concatenate(scores, axis=1), targets, row_weights, usual, is_exclusive)
        is_whole = count >= _FOLDS_WITHOUT_REFIT and members is not None and members.is_learnt.all()
        return weights, members if is_whole else None

    def scores(self, rows: Rows) -> Scores:
        ngrams, vectors = self.ngrams.scores(rows), self.vectors(rows)
        values = self.state["ngram_weight"] * ngrams.values + self.head.row_by_row(vectors)
        return Scores(values, ngrams.known | vectors.any(axis=1))

    def check_state(self, state: State, class_count: int) -> None:
        self.ngrams.check_state(state.part("ngrams"), class_count)
        state.numbers("ngram_weight", 1, least=0)
        state.numbers("weights", self.check_knowledge(state), class_count)
        state.numbers("bias", class_count)


def _of_texts(examples: Examples, vectors: Array) -> Array:
    """Or, with fewer texts than would show a spread, of the descriptions too."""
    is_text = ~examples.is_description
    return vectors if is_text.all() or is_text.sum() < _FOLDS else vectors[is_text]


def _scores_of(members: _Members, rows: Rows, vectors: Array) -> Array:
    scores: Any = np.stack([members.ngrams.scores(rows).values, *(head.scores(vectors) for head in members.heads)])
    scores[..., ~members.is_learnt] = scores.min(axis=2, keepdims=True)
    return np.asarray(scores)
