"""What a model remembers of its training texts, to tell when other texts are unlike them."""

from dataclasses import dataclass

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.han import FIRST_CJK
from zhtk.core.hashing import hash_strings
from zhtk.core.rows import Rows
from zhtk.io.model_file.state import State, require
from zhtk.models.off_topic.familiarity import Familiarity
from zhtk.text.segmenter import Segmenter

CEILINGS = (0.02, 0.5, 0.75, 0.79, 1.0)  # on the score, at each of a profile's knots
UNFAMILIAR = 0.6  # a text whose ceiling is no higher is called so
_LONGEST_TEXT = 1000


@dataclass(frozen=True)
class Profile:
    familiarity: Familiarity
    knots: Array  # rising values of familiarity
    word_keys: Array  # of a sample's words and Han characters, in order
    word_rows: Array  # how many of its rows hold each: of them all, and of those held out that got a low score
    sizes: Array  # the sample's rows, those of them that were held out, and those that were unfamiliar when left out
    low_score: Array  # one number, below which a score is low

    def ceilings(self, rows: Rows) -> Array:
        return ceilings_at(self.familiarity.of(texts_of(rows)), self.knots)

    def to_state(self) -> dict[str, Array]:
        own = {name: getattr(self, name) for name in ("knots", "word_keys", "word_rows", "sizes", "low_score")}
        return own | {"keys": self.familiarity.keys, "weights": self.familiarity.weights}

    @classmethod
    def from_state(cls, state: State) -> "Profile":
        weights, knots = state.numbers("weights", state.keys()), state.numbers("knots", len(CEILINGS))
        keys, sizes = state.array("word_keys", "u", None), state.indices("sizes", 1 << 31, 3)
        require((np.diff(knots) >= 0).all() and 0 < sizes[0] == sizes.max(), "its profile is out of order")
        rows = state.indices("word_rows", int(sizes[0]) + 1, 2, len(keys))
        return cls(Familiarity(state.arrays["keys"], weights), knots, keys, rows, sizes, state.numbers("low_score", 1))


def ceilings_at(familiarities: Array, knots: Array) -> Array:
    return np.asarray(np.interp(familiarities, knots, CEILINGS))


def texts_of(rows: Rows) -> list[str]:
    """Rows that bring only tokens have no text."""
    return (
        list(rows.texts)
        if rows.tokens is None or all(rows.texts)
        else [text or " ".join(cut) for text, cut in zip(rows.texts, rows.tokens, strict=True)]
    )


def words_and_characters(texts: list[str]) -> list[set[str]]:
    """Of each text. A new term is often cut in several ways, and its characters stay the same."""
    rows = Segmenter().cut([text[:_LONGEST_TEXT].lower() for text in texts])
    words = [set(filter(str.isalpha, row)) for row in rows]
    return [row.union(character for character in "".join(row) if character >= FIRST_CJK) for row in words]


def word_keys(words: list[str]) -> Array:
    return (hash_strings(words) >> np.uint64(32)).astype(np.uint32)
