"""What `linear` and `fasttext` share: a table with a row of numbers for each n-gram."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zhtk.arrays import Array
from zhtk.features.ngrams import Family, count, parts_of
from zhtk.features.sparse import Sparse
from zhtk.features.vocabulary import Vocabulary, learn_vocabulary
from zhtk.models.base import Classifier, Scores
from zhtk.options import Option
from zhtk.rows import Rows

NGRAM_PARAMETERS = (
    Option("char_ngrams", "longest run of characters (or of words, in spaced text)", int, 3, least=1, most=6),
    Option("word_ngrams", "longest run of tokens, where the rows have them", int, 1, most=3),
    Option("min_df", "keep n-grams of at least this many rows; rises by itself on large data", int, 1, least=1),
)
BALANCE_HELP = "how far to favour small classes; 0 suits accuracy over macro-F1"
_LEVELS = 32767


class NgramTable(Classifier):
    def families(self) -> Sequence[Family]:
        raise NotImplementedError

    def score_known(self, rows: Sparse) -> Array:
        """Class scores of rows whose columns are rows of the table."""
        raise NotImplementedError

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.state["keys"])

    @property
    def feature_count(self) -> int:
        return len(self.vocabulary)

    def learn_vocabulary(self, rows: Rows, most: int) -> tuple[Sparse, Array]:
        """The rows' n-gram counts, and in how many rows each n-gram occurs."""
        self.vocabulary, counts, frequencies, _ = learn_vocabulary(rows, self.families(), self.settings["min_df"], most)
        self.state["keys"] = self.vocabulary.keys
        return counts, frequencies

    def scores(self, rows: Rows) -> Scores:
        families = self.families()
        parts = [self.vocabulary.number(count(part, families)) for part in parts_of(rows)]
        return Scores(
            np.concatenate([self.score_known(part) for part in parts]),
            np.concatenate([part.lengths > 0 for part in parts]),
        )


def most_features(class_count: int) -> int:
    """Keeps a table of features × classes to 24 million numbers, or up to 250 when there are hundreds of classes."""
    return max(24_000_000 // max(class_count, 10), min(200_000, 250_000_000 // class_count))


def quantise(table: Array) -> tuple[Array, float]:
    """16-bit levels and their step: half the file, and quicker to read than half floats. Uses the table up."""
    step = max(float(table.max()), -float(table.min()), 1e-30) / _LEVELS
    table *= 1 / step
    return np.rint(table, out=table).astype(np.int16), step
