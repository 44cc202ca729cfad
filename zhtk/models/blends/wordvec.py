"""Pretrained word vectors beside `linear`'s n-grams."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from zhtk.core.arrays import Array, nest
from zhtk.core.hashing import lengths_of
from zhtk.core.options import option
from zhtk.core.rows import Rows
from zhtk.features.word_vectors.pretrained import WordVectors
from zhtk.features.word_vectors.sources import DEFAULT_VECTORS, load_vectors, vector_files
from zhtk.io.model_file.state import State
from zhtk.models.base import Terms
from zhtk.models.blends.blend import Blend
from zhtk.models.classical.linear import LinearSettings
from zhtk.text.segmenter import Segmenter


@dataclass
class WordvecSettings(LinearSettings):
    vectors: str = option(DEFAULT_VECTORS, "a spaCy model's hub name or folder, or a word2vec or fastText file")


class Wordvec(Blend):
    settings: WordvecSettings

    @cached_property
    def _word_vectors(self) -> WordVectors:
        return WordVectors(**{name: self.state[f"vectors.{name}"] for name in WordVectors.__annotations__})

    def load_knowledge(self) -> None:
        self.state |= nest("vectors", vars(load_vectors(self.settings.vectors)))

    def check_knowledge(self, state: State) -> int:
        return WordVectors.check_state(state.part("vectors"))

    def files_read(self) -> list[Path]:
        return vector_files(self.settings.vectors)

    def vectors(self, rows: Rows) -> Array:
        return self._word_vectors.of_rows(Segmenter().cut(rows.texts) if rows.tokens is None else rows.tokens)

    def terms(self, rows: Rows) -> Terms:
        terms = self.ngrams.terms(rows)
        entries = terms.entries._replace(values=terms.entries.values * self.state["ngram_weight"])
        return terms._replace(entries=entries, word_scores=self._word_scores)

    def _word_scores(self, words: list[list[str]]) -> Array:
        vectors = self._word_vectors
        lengths = np.maximum(np.linalg.norm(vectors.sums(words), axis=1), 1e-12)
        parts = vectors.parts_of(list(chain.from_iterable(words))).times(vectors.table)
        return np.asarray(parts @ self.head.weights / np.repeat(lengths, lengths_of(words))[:, None])
