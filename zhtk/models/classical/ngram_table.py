"""What `linear` and `fasttext` share: a table with a row of numbers for each n-gram."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from zhtk.arrays import Array
from zhtk.errors import DataError
from zhtk.features.ngrams import Family, count, parts_of
from zhtk.features.sparse import Sparse, stack
from zhtk.features.vocabulary import Vocabulary
from zhtk.models.base import Classifier, Scores
from zhtk.notes import progress
from zhtk.options import Option
from zhtk.parallel import thread_map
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
        progress("counting n-grams")
        families = self.families()
        parts = thread_map(lambda part: count(part, families), parts_of(rows))
        self.vocabulary, frequencies = Vocabulary.fit(parts, self.settings["min_df"], most)
        if not len(self.vocabulary):
            raise DataError(
                "there is nothing to learn from: the texts are empty after the steps, or min_df is too high"
            )
        self.state["keys"] = self.vocabulary.keys

        def number(at: int) -> None:
            parts[at] = self.vocabulary.number(parts[at])  # in place, as keys take twice the memory of numbers

        thread_map(number, range(len(parts)))
        return stack(parts), frequencies

    def scores(self, rows: Rows) -> Scores:
        families = self.families()
        parts = [self.vocabulary.number(count(part, families)) for part in parts_of(rows)]
        return Scores(
            np.concatenate([self.score_known(part) for part in parts]),
            np.concatenate([part.lengths > 0 for part in parts]),
        )


def quantise(table: Array) -> tuple[Array, float]:
    """16-bit levels and their step: half the file, and quicker to read than half floats. Uses the table up."""
    step = max(float(table.max()), -float(table.min()), 1e-30) / _LEVELS
    table *= 1 / step
    return np.rint(table, out=table).astype(np.int16), step
