"""What `linear` and `fasttext` share: a table with a row of numbers for each n-gram."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse, stack
from zhtk.features.ngrams.counting import Family, count, parts_of
from zhtk.features.ngrams.vocabulary import Vocabulary, learn_vocabulary
from zhtk.models.base import Kind, Scores, Terms

BALANCE_HELP = "how far to favour small classes; 0 suits accuracy over macro-F1"
_LEVELS = 32767
_PARTS_SUMMED = 4  # together, as `Sparse.times` has a fixed cost for each length of row


@dataclass
class NgramSettings(Settings):
    char_ngrams: int = option(
        3, "longest run of characters (or of words, in spaced text)", least=1, most=6, tried=(1, 4)
    )
    word_ngrams: int = option(1, "longest run of tokens, where the rows have them", most=3, tried=(0, 2))
    min_df: int = option(1, "keep n-grams of at least this many rows; rises by itself on large data", least=1)


class NgramTable(Kind):
    settings: NgramSettings
    learns_soft_labels = True

    def families(self) -> Sequence[Family]:
        raise NotImplementedError

    def amounts(self, counts: Sparse) -> Sparse:
        """How much each n-gram of a row counts, given how often it occurs there."""
        return counts.present()

    def row_factors(self, rows: Sparse) -> Array:
        """What scales the sum of each row's part of the table."""
        raise NotImplementedError

    def to_classes(self, sums: Array) -> Array:
        """From the table's columns to class scores, linearly."""
        raise NotImplementedError

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.state["keys"])

    @property
    def feature_count(self) -> int:
        return len(self.vocabulary)

    def learn_vocabulary(self, rows: Rows, most: int) -> tuple[Sparse, Array]:
        """The rows' n-gram counts, and in how many rows each n-gram occurs."""
        self.vocabulary, counts, frequencies, _ = learn_vocabulary(rows, self.families(), self.settings.min_df, most)
        self.state["keys"] = self.vocabulary.keys
        return counts, frequencies

    @cached_property
    def _sparse_table(self) -> Sparse:
        return Sparse.from_state(self.state, "table")

    def _sums(self, rows: Sparse) -> Array:
        """Of the table's rows for each row's n-grams, each times its amount."""
        if "table" in self.state:
            return rows.times(self.state["table"])
        found, width = self._sparse_table.take_rows(rows.indices), len(self.state["bias"])
        cells = np.repeat(rows.row_of_entry * width, found.lengths) + found.indices
        values = found.scale_rows(rows.values).values
        return np.bincount(cells, values, len(rows.lengths) * width).astype(np.float32).reshape(-1, width)

    def _known(self, rows: Rows) -> list[Sparse]:
        families = self.families()
        return [self.amounts(self.vocabulary.number(count(part, families))) for part in parts_of(rows)]

    def scores(self, rows: Rows) -> Scores:
        parts = self._known(rows)
        parts = [stack(parts[at : at + _PARTS_SUMMED]) for at in range(0, len(parts), _PARTS_SUMMED)]
        sums = [self._sums(part) * self.row_factors(part)[:, None] for part in parts]
        values = self.to_classes(np.concatenate(sums)) + self.state.get("bias", 0)
        return Scores(values, np.concatenate([part.lengths > 0 for part in parts]))

    def terms(self, rows: Rows) -> Terms:
        known = stack(self._known(rows))
        return Terms(
            known.scale_rows(self.row_factors(known)),
            lambda columns: self.to_classes(self._sums(Sparse.one_hot(columns))),
            (self.families(), self.vocabulary),
        )


def most_features(class_count: int) -> int:
    """Keeps a table of features × classes to 24 million numbers, or up to 250 when there are hundreds of classes."""
    return max(24_000_000 // max(class_count, 10), min(200_000, 250_000_000 // class_count))


def quantise_in_place(table: Array) -> tuple[Array, float]:
    """16-bit levels and their step: half the file, and quicker to read than half floats."""
    step = max(float(table.max()), -float(table.min()), 1e-30) / _LEVELS
    table *= 1 / step
    return np.rint(table, out=table).astype(np.int16), step
