"""Holds the base of `wordvec` and `semantic`, which add a classifier on pretrained vectors to `linear`.

The members of the blend are `linear` and one or more heads (linear classifiers on the vectors). Their logits are
summed, with weights that cross-validation inside the training rows chooses.
"""

from dataclasses import fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from zhtk.core.arrays import Array, add_prefix, l2_normalise, select_prefix
from zhtk.core.errors import DataError
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.core.splits import assign_folds
from zhtk.io.model_file.state import State
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.blends.heads import Head, block_scales, fit_discriminant, standardised_head, weighted_sum
from zhtk.models.calibration import MAX_LOGITS
from zhtk.models.classical.linear import Linear, LinearSettings
from zhtk.models.labelling import Labelling
from zhtk.models.stacking import member_weights
from zhtk.runtime.notes import progress_handler

_MIN_FOLDS = 5
_MAX_DEV_ROWS = 1500  # cross-validation stops once it has scored about this many rows
_FOLDS_WITHOUT_REFIT = 50  # with this many folds, a model of all but one is as good as a model of all rows
_MIN_NUMBERS_FOR_THREADS = 10_000_000  # a smaller matrix of vectors is handled in one thread
_BALANCE = 0.5  # how far small classes are favoured when the members' weights are chosen
_MIN_TEXTS_FOR_STATISTICS = 5  # with fewer texts, class descriptions also count in means and variances
_MAX_ROWS_FOR_SCALES = 20_000  # enough to estimate the variance of each dimension
# The members' weights are pulled towards these, which therefore decide when there are few rows.
# They were chosen by cross-validation on eight Chinese data sets.
_PRIOR_NGRAM_WEIGHT = 0.5
_PRIOR_HEAD_WEIGHT = 0.2
_PRIOR_DESCRIPTION_WEIGHT = 0.5


class _Members(NamedTuple):
    """Holds the fitted classifiers of a blend."""

    ngrams: Linear
    heads: list[Head]  # the first is fitted on the labelled rows; any others compare a row with class descriptions
    has_rows: Array  # for each class, whether the members saw a row of it


class Blend(Kind):
    """Adds the logits of `linear` and of a head on pretrained vectors. A subclass supplies the vectors."""

    settings: LinearSettings
    learns_soft_labels = True
    ignores_greetings = True

    @property
    def checks_labels(self) -> bool:
        return self.settings.check_labels

    def load_pretrained(self) -> None:
        """Load the pretrained weights, and put them in the state."""
        raise NotImplementedError

    def check_pretrained(self, state: State) -> int | None:
        """Check the pretrained arrays from a model file. Return the length of a row's vector, if they show it."""
        raise NotImplementedError

    def vectors(self, rows: Rows) -> Array:
        """Return the pretrained vectors, rows × dimensions. A row with no known token gets zeros."""
        raise NotImplementedError

    @property
    def block_weights(self) -> tuple[float, ...]:
        """Return the weight of each block. A row's vector is one or more blocks of equal length, side by side."""
        return (1.0,)

    def description_directions(self, descriptions: Rows, scales: Array) -> list[Array]:
        """Return one matrix of descriptions × dimensions for each method of comparing rows with descriptions.

        The dot product of a row's vector with a description's direction says how well the two match.
        """
        vectors = self.vectors(descriptions)
        return [l2_normalise((vectors - vectors.mean(axis=0)) * scales) * scales * vectors.any(axis=1, keepdims=True)]

    @classmethod
    def inapplicable_parameters(cls, labelling: Labelling, class_count: int) -> dict[str, str]:
        return Linear.inapplicable_parameters(labelling, class_count)

    def _new_ngrams(self) -> Linear:
        return Linear(self.kind, {field.name: getattr(self.settings, field.name) for field in fields(LinearSettings)})

    @cached_property
    def ngrams(self) -> Linear:
        """Return the fitted `linear` member."""
        ngrams = self._new_ngrams()
        ngrams.state = select_prefix("ngrams", self.state)
        return ngrams

    @property
    def head(self) -> Head:
        """Return the weighted sum of the fitted heads."""
        return Head(self.state["weights"], self.state["bias"])

    @property
    def feature_count(self) -> int:
        return self.ngrams.feature_count + len(self.head.weights)

    def fit(self, examples: Examples) -> None:
        self.device = examples.device
        self.load_pretrained()
        vectors = self.vectors(examples.rows)
        # On small matrices, BLAS's threads only wait for each other, and on a busy machine they wait long.
        with threadpool_limits(1 if vectors.size < _MIN_NUMBERS_FOR_THREADS else None, "blas"):
            weights, members = self._choose_weights(examples, vectors)
            members = members or self._fit_members(examples, vectors)
        head = weighted_sum(members.heads, weights[1:])
        self.state |= add_prefix("ngrams", members.ngrams.state) | head._asdict()
        self.state["ngram_weight"] = weights[:1].astype(np.float32)
        self.settings = replace(self.settings, **members.ngrams.parameters())

    def match_descriptions(self, examples: Examples) -> tuple[Scores, Array]:
        """Score the rows only by how well their vectors match the class descriptions.

        Also return the rows' centred unit vectors, whose dot products say how similar two rows are.
        """
        self.device = examples.device
        self.load_pretrained()
        vectors = self.vectors(examples.rows)
        scales = self._dimension_scales(examples, vectors)
        known = np.asarray(vectors.any(axis=1))
        heads = self._description_heads(examples, vectors, scales)
        points = l2_normalise((vectors - vectors.mean(axis=0)) * scales) * known[:, None]
        return Scores(weighted_sum(heads, np.ones(len(heads))).logits(vectors), known), points

    def _dimension_scales(self, examples: Examples, vectors: Array) -> Array:
        return block_scales(_text_vectors(examples, vectors)[:_MAX_ROWS_FOR_SCALES], self.block_weights)

    def _fit_members(self, examples: Examples, vectors: Array) -> _Members:
        ngrams = self._new_ngrams()
        ngrams.fit(examples)
        scales = self._dimension_scales(examples, vectors)
        # A description is unlike the texts of its class, and would drag their mean away.
        usable_rows = np.flatnonzero(vectors.any(axis=1) & ~examples.is_description)
        head = Head(np.zeros((len(scales), examples.class_count)), np.zeros(examples.class_count))
        if len(usable_rows):
            head = fit_discriminant(
                vectors if len(usable_rows) == len(vectors) else vectors[usable_rows],  # avoids a copy
                examples.targets.take_rows(usable_rows),
                examples.class_count,
                scales,
                one_vs_rest=not examples.labelling.is_single_label,
            )
        return _Members(ngrams, [head, *self._description_heads(examples, vectors, scales)], examples.class_has_rows)

    def _description_heads(self, examples: Examples, vectors: Array, scales: Array) -> list[Head]:
        """Return one head for each method of comparing rows with class descriptions, or none without descriptions."""
        if not examples.is_description.any():
            return []
        descriptions = examples.where(examples.is_description)
        descriptions_of_class = Sparse.one_hot(descriptions.classes).transposed(examples.class_count)
        return [
            standardised_head(descriptions_of_class.matmul(directions).T, _text_vectors(examples, vectors))
            for directions in self.description_directions(descriptions.rows, scales)
        ]

    def _choose_weights(self, examples: Examples, vectors: Array) -> tuple[Array, _Members | None]:
        """Choose each member's weight by cross-validation, and return the weights.

        If one fold is too small to matter, also return the members that were fitted without it. They need no
        refit.
        """
        wanted_rows = min(_MAX_DEV_ROWS, MAX_LOGITS // examples.class_count)
        fold_count = max(_MIN_FOLDS, len(examples) // wanted_rows)
        fold_of_row = np.where(
            examples.is_description, -1, assign_folds(examples.classes, examples.groups, fold_count, examples.seed)
        )
        dev_logits: list[Array] = []
        dev_rows: list[int] = []
        members = None
        for fold in np.unique(fold_of_row[fold_of_row >= 0]):
            if len(dev_rows) > 0.9 * wanted_rows:
                break
            is_training = fold_of_row != fold
            if len(np.unique(examples.classes[is_training])) < 2:
                continue
            try:
                with progress_handler(None):
                    members = self._fit_members(examples.where(is_training), vectors[is_training])
            except DataError:  # too little is left to learn from
                continue
            fold_rows = np.flatnonzero(~is_training & members.has_rows[examples.classes])
            if len(fold_rows):
                dev_logits.append(_member_logits(members, examples.rows.take(fold_rows.tolist()), vectors[fold_rows]))
                dev_rows += fold_rows.tolist()

        prior_weights = self._prior_weights(examples, vectors)
        if not dev_rows:
            return prior_weights, None
        targets = examples.targets.take_rows(np.array(dev_rows)).dense_columns(0, examples.class_count)
        is_single_label = examples.labelling.is_single_label
        row_weights = examples.class_weights(_BALANCE if is_single_label else 0.0)[examples.classes[dev_rows]]
        weights = member_weights(
            np.concatenate(dev_logits, axis=1), targets, row_weights, prior_weights, is_single_label
        )
        if fold_count >= _FOLDS_WITHOUT_REFIT and members is not None and members.has_rows.all():
            return weights, members
        return weights, None

    def _prior_weights(self, examples: Examples, vectors: Array) -> Array:
        """Return the weight that each member has before cross-validation."""
        weights = [_PRIOR_NGRAM_WEIGHT, _PRIOR_HEAD_WEIGHT]
        if examples.is_description.any():
            heads = self._description_heads(examples, vectors, self._dimension_scales(examples, vectors))
            weights += [_PRIOR_DESCRIPTION_WEIGHT] * len(heads)
        return np.array(weights)

    def scores(self, rows: Rows) -> Scores:
        ngrams, vectors = self.ngrams.scores(rows), self.vectors(rows)
        values = self.state["ngram_weight"] * ngrams.logits + self.head.logits_in_one_thread(vectors)
        return Scores(values, ngrams.has_known_features | vectors.any(axis=1))

    def check_state(self, state: State, class_count: int) -> None:
        self.ngrams.check_state(state.with_prefix("ngrams"), class_count)
        state.numbers("ngram_weight", 1, min_value=0)
        state.numbers("weights", self.check_pretrained(state), class_count)
        state.numbers("bias", class_count)


def _text_vectors(examples: Examples, vectors: Array) -> Array:
    """Return the vectors of the rows that are not class descriptions. If those are very few, return all vectors."""
    is_text = ~examples.is_description
    return vectors if is_text.all() or is_text.sum() < _MIN_TEXTS_FOR_STATISTICS else vectors[is_text]


def _member_logits(members: _Members, rows: Rows, vectors: Array) -> Array:
    """Return the logits, members × rows × classes. A class without training rows gets the row's lowest logit."""
    logits: Any = np.stack([members.ngrams.scores(rows).logits, *(head.logits(vectors) for head in members.heads)])
    logits[..., ~members.has_rows] = logits.min(axis=2, keepdims=True)
    return np.asarray(logits)
