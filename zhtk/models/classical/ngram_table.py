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

MIN_DF = Option("min_df", "keep n-grams found in at least this many rows", int, 1, least=1)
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
            raise DataError("there is nothing to learn from: the texts are empty after the steps, or min_df is too high")
        self.state["keys"] = self.vocabulary.keys
        self.vocabulary.number(parts[0])  # builds the index once, not in each thread
        return stack(thread_map(lambda at: self.vocabulary.number(_pop(parts, at)), range(len(parts)))), frequencies

    def scores(self, rows: Rows) -> Scores:
        families = self.families()
        parts = [self.vocabulary.number(count(part, families)) for part in parts_of(rows)]
        return Scores(
            np.concatenate([self.score_known(part) for part in parts]),
            np.concatenate([part.lengths > 0 for part in parts]),
        )


def _pop(parts: list[Sparse], at: int) -> Sparse:
    """Keys take twice the memory of the numbers that replace them, so each part is let go once used."""
    part, parts[at] = parts[at], parts[-1]
    return part


def quantise(table: Array) -> tuple[Array, Array]:
    """16-bit levels and each column's step: half the file, and quicker to read than half floats."""
    step = np.full(table.shape[1], max(table.max(), -table.min(), 1e-30) / _LEVELS, np.float32)
    table *= 1 / step[0]
    return np.rint(table, out=table).astype(np.int16), step
