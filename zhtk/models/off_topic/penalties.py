"""Turns a text's familiarity into a penalty, which lowers the score that the model reports for it."""

from dataclasses import dataclass

import numpy as np

from zhtk.core.arrays import Array
from zhtk.io.model_file.state import State, require

_SLOPE = 2.0  # how much the log odds of an answer fall for each unit of familiarity below the cutoff
# A text is unfamiliar if it is this far below the cutoff.
_UNFAMILIAR_SHORTFALL = 1.5
# Below this familiarity, a text is much more like general Chinese than like the training rows, and less is enough.
_GENERAL_FAMILIARITY, _GENERAL_SHORTFALL = -1.0, 0.7
_MAX_PENALISED_PROBABILITY = 0.99  # limits the odds before a penalty, as no factor could lower infinite odds
MAX_OFF_TOPIC_SCORE = 0.6  # an unfamiliar text is reported as off-topic if its score is no higher than this
_CAPS_AT_KNOTS = (0.02, 0.5, 0.75, 0.79, 1.0)  # the score cap at each knot of a `CapCurve`


@dataclass(frozen=True)
class Penalties:
    """Holds how far the score of each row is lowered. A factor or cap of 1 leaves the score as it is."""

    odds_factors: Array  # each multiplies the odds of a row's answer
    score_caps: Array  # the highest score that each row may get. Only models of format 2 have caps below 1
    is_unfamiliar: Array  # whether each row's text is clearly unlike the training rows

    @classmethod
    def none(cls, row_count: int) -> "Penalties":
        """Return penalties that change no score."""
        return cls(np.ones(row_count), np.ones(row_count), np.zeros(row_count, bool))

    def take(self, rows: Array | list[int] | slice) -> "Penalties":
        return Penalties(self.odds_factors[rows], self.score_caps[rows], self.is_unfamiliar[rows])

    def apply(self, probabilities: Array) -> Array:
        """Return each row's score, given the probability of its answer.

        A factor on the odds takes little from a confident answer, which is usually right even if its text is rare.
        """
        limited = np.minimum(probabilities, _MAX_PENALISED_PROBABILITY)
        odds = self.odds_factors * limited / (1 - limited)
        scores = np.where(self.odds_factors < 1, odds / (1 + odds), probabilities)
        return np.asarray(np.minimum(scores, self.score_caps))


@dataclass(frozen=True)
class Cutoffs:
    """Holds the familiarity below which a text is penalised, for several lengths of text.

    A short text holds little evidence, so it cannot be as familiar as a long one. Its cutoff is lower.
    """

    lengths: Array  # in rising order. The cutoffs of other lengths are interpolated
    familiarities: Array

    def penalties(self, familiarities: Array, lengths: Array) -> Penalties:
        """Return the penalties of texts with these familiarities and lengths."""
        shortfalls = np.maximum(np.interp(lengths, self.lengths, self.familiarities) - familiarities, 0)
        min_shortfalls = np.where(familiarities < _GENERAL_FAMILIARITY, _GENERAL_SHORTFALL, _UNFAMILIAR_SHORTFALL)
        return Penalties(
            odds_factors=np.exp(-_SLOPE * shortfalls),
            score_caps=np.ones(len(lengths)),
            is_unfamiliar=shortfalls >= min_shortfalls,
        )

    def to_state(self) -> dict[str, Array]:
        return {"cutoff_lengths": self.lengths, "cutoffs": self.familiarities}

    @classmethod
    def from_state(cls, state: State) -> "Cutoffs":
        lengths = state.numbers("cutoff_lengths", None)
        require(len(lengths) and (np.diff(lengths) >= 0).all(), "its off-topic detector is out of order")
        return cls(lengths, state.numbers("cutoffs", len(lengths)))


@dataclass(frozen=True)
class CapCurve:
    """Caps a text's score by a piecewise linear function of its familiarity. Only models of format 2 have one."""

    knots: Array  # rising values of familiarity, one for each of `_CAPS_AT_KNOTS`

    def penalties(self, familiarities: Array, lengths: Array) -> Penalties:
        """Return the penalties of texts with these familiarities. Their lengths make no difference."""
        score_caps = np.asarray(np.interp(familiarities, self.knots, _CAPS_AT_KNOTS))
        return Penalties(
            odds_factors=np.ones(len(lengths)), score_caps=score_caps, is_unfamiliar=score_caps <= MAX_OFF_TOPIC_SCORE
        )

    def to_state(self) -> dict[str, Array]:
        return {"knots": self.knots}

    @classmethod
    def from_state(cls, state: State) -> "CapCurve":
        knots = state.numbers("knots", len(_CAPS_AT_KNOTS))
        require((np.diff(knots) >= 0).all(), "its off-topic detector is out of order")
        return cls(knots)
