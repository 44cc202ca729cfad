"""Trains word vectors with gensim's word2vec, and reads and writes files in word2vec's format."""

import gzip
import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import numpy as np

from zhtk.core.arrays import Array, offsets, pack_json, unpack_json
from zhtk.core.errors import DataError, ZhtkError
from zhtk.core.hashing import lengths_of
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.io.files.input_guard import protect_input
from zhtk.io.files.source import extension
from zhtk.io.output_file import open_output_file
from zhtk.runtime.notes import progress

_MAX_SENTENCE_WORDS = 10_000  # gensim ignores words beyond this limit, so longer rows are split
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")  # the first bytes of a fastText model
_TARGET_WORDS_TRAINED = 2_000_000  # the default number of epochs, from 5 to 100, aims at this many words in all


@dataclass(eq=False)
class Embeddings:
    """Contains a list of words, and a vector for each."""

    words: list[str]
    table: Array  # words × dimensions

    @cached_property
    def _index_of_word(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words)}

    def mean(self, rows: list[list[str]]) -> Vectors:
        """Return the mean vector of each row's known words."""
        words = itertools.chain.from_iterable(rows)
        indices = np.fromiter(map(self._index_of_word.get, words, itertools.repeat(-1)), np.int64)
        bags = Sparse(offsets(lengths_of(rows)), indices, np.ones(len(indices), np.float32)).select_entries(
            indices >= 0
        )
        return Vectors(bags.normalised(1).matmul(self.table), self.table.shape[1])

    def without_single_text_words(self, text_counts: Counter[str]) -> "Embeddings":
        """Return these embeddings without the words that occur in only one text.

        The remaining words are sorted, so that their order reveals nothing about any row.
        """
        words = sorted(word for word in self.words if text_counts[word] > 1)
        if not words:
            raise DataError("there is nothing to learn word vectors from: no word occurs in two different rows")
        return Embeddings(words, self.table[[self._index_of_word[word] for word in words]])

    def to_state(self) -> dict[str, Array]:
        return {"words": pack_json(self.words), "table": self.table}

    @classmethod
    def from_state(cls, state: dict[str, Array]) -> "Embeddings":
        return cls(unpack_json(state["words"]), state["table"])

    @classmethod
    def train(
        cls, rows: list[list[str]], dim: int, seed: int = 0, epochs: int | None = None, **gensim_options: Any
    ) -> "Embeddings":
        """Return word2vec embeddings with `dim` dimensions, trained on these rows of words."""
        _require_gensim()
        from gensim.models import Word2Vec

        progress("training word2vec")
        sentences = [
            row[start : start + _MAX_SENTENCE_WORDS]
            for row in rows
            for start in range(0, len(row), _MAX_SENTENCE_WORDS)
        ]
        epochs = epochs or int(np.clip(_TARGET_WORDS_TRAINED // (1 + sum(map(len, sentences))), 5, 100))
        # More than one worker would make each run different.
        model = Word2Vec(vector_size=dim, seed=seed, workers=1, **gensim_options)
        model.build_vocab(sentences)
        if not len(model.wv):
            raise DataError("there is nothing to learn word vectors from: no word is frequent enough")
        model.train(sentences, total_examples=len(sentences), epochs=epochs)
        return cls(list(model.wv.index_to_key), model.wv.vectors)

    @classmethod
    def read(cls, path: str, max_words: int | None = None) -> "Embeddings":
        """Read a file of word vectors, or only its first `max_words` words.

        The file is in word2vec's text or binary (`.bin`) format, or in GloVe's format (which has no header). It may
        also be a fastText model.
        """
        _require_gensim()
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors

        progress("reading word vectors")
        path = os.path.expanduser(path)
        protect_input(path)
        opener: Callable[..., Any] = gzip.open if path.lower().endswith(".gz") else open
        try:
            with opener(path, "rb") as file:
                first_line = file.readline(1 << 20)
            # An absolute path, because gensim would download a path that looks like a URL.
            if first_line.startswith(_FASTTEXT_MAGIC):
                loaded = load_facebook_vectors(os.path.abspath(path))
            else:
                loaded = KeyedVectors.load_word2vec_format(
                    os.path.abspath(path),
                    binary=extension(path) == ".bin",
                    no_header=len(first_line.split()) != 2,
                    unicode_errors="replace",
                    limit=max_words,
                )
        except OSError as error:
            raise DataError(f"cannot read {path}: {error.strerror or error}") from None
        except (ValueError, EOFError, IndexError, TypeError) as error:
            raise DataError(f"{path}: not in word2vec format; a binary file must end in .bin ({error})") from None
        # A repeated word leaves a gap at the end.
        words = [word for word in loaded.index_to_key[:max_words] if word is not None]
        return cls(words, loaded.vectors[: len(words)])

    def write(self, path: str) -> None:
        """Write the vectors in word2vec's format: binary if the path ends in `.bin`, and otherwise text."""
        with open_output_file(path) as file:
            file.writelines(self._lines(is_binary=extension(path) == ".bin"))

    def _lines(self, is_binary: bool) -> Iterator[bytes]:
        yield b"%d %d\n" % self.table.shape
        for word, vector in zip(self.words, self.table, strict=True):
            numbers = vector.astype("<f4").tobytes() if is_binary else " ".join(map(str, vector)).encode()
            yield b"%s %s\n" % ("_".join(word.split()).encode(), numbers)


def _require_gensim() -> None:
    if not find_spec("gensim"):
        raise ZhtkError(
            "word2vec needs gensim, which has no wheel beyond Python 3.13. "
            "If you have a C compiler, run: pip install gensim"
        )
