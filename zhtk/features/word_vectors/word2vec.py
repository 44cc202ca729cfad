"""Word vectors: trained with gensim's word2vec, or read from a file in its format."""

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
from zhtk.io.files.input_guard import protect
from zhtk.io.files.source import extension
from zhtk.io.output_file import replacing_output
from zhtk.runtime.notes import progress

_LONGEST_SENTENCE = 10_000  # gensim ignores the rest
_FASTTEXT_MARK = (793712314).to_bytes(4, "little")
_LEAST_WORDS_SEEN = 2_000_000


@dataclass(eq=False)
class Embeddings:
    words: list[str]
    table: Array

    @cached_property
    def number(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.words)}

    def mean(self, rows: list[list[str]]) -> Vectors:
        """Each row's mean vector, over the words that are known."""
        found = np.fromiter(map(self.number.get, itertools.chain.from_iterable(rows), itertools.repeat(-1)), np.int64)
        bags = Sparse(offsets(lengths_of(rows)), found, np.ones(len(found), np.float32)).select(found >= 0)
        return Vectors(bags.normalised(1).times(self.table), self.table.shape[1])

    def of_several_rows(self, text_counts: Counter[str]) -> "Embeddings":
        """Return these embeddings without the words of one text alone, and in an order that is no row's."""
        words = sorted(word for word in self.words if text_counts[word] > 1)
        if not words:
            raise DataError("there is nothing to learn word vectors from: no word occurs in two different rows")
        return Embeddings(words, self.table[[self.number[word] for word in words]])

    def to_state(self) -> dict[str, Array]:
        return {"words": pack_json(self.words), "table": self.table}

    @classmethod
    def from_state(cls, state: dict[str, Array]) -> "Embeddings":
        return cls(unpack_json(state["words"]), state["table"])

    @classmethod
    def train(
        cls, rows: list[list[str]], dim: int, seed: int = 0, epochs: int | None = None, **settings: Any
    ) -> "Embeddings":
        _require_gensim()
        from gensim.models import Word2Vec

        progress("training word2vec")
        pieces = [row[at : at + _LONGEST_SENTENCE] for row in rows for at in range(0, len(row), _LONGEST_SENTENCE)]
        epochs = epochs or int(np.clip(_LEAST_WORDS_SEEN // (1 + sum(map(len, pieces))), 5, 100))
        # More than one worker would make each run different.
        model = Word2Vec(vector_size=dim, seed=seed, workers=1, **settings)
        model.build_vocab(pieces)
        if not len(model.wv):
            raise DataError("there is nothing to learn word vectors from: no word is frequent enough")
        model.train(pieces, total_examples=len(pieces), epochs=epochs)
        return cls(list(model.wv.index_to_key), model.wv.vectors)

    @classmethod
    def read(cls, path: str, most_words: int | None = None) -> "Embeddings":
        """word2vec's text or binary format (`.bin`), GloVe's, which has no header, or a fastText model."""
        _require_gensim()
        from gensim.models import KeyedVectors
        from gensim.models.fasttext import load_facebook_vectors

        progress("reading word vectors")
        path = os.path.expanduser(path)
        protect(path)
        opener: Callable[..., Any] = gzip.open if path.lower().endswith(".gz") else open
        try:
            with opener(path, "rb") as file:
                first_line = file.readline(1 << 20)
            # An absolute path, because gensim would fetch one that looks like a URL.
            if first_line.startswith(_FASTTEXT_MARK):
                loaded = load_facebook_vectors(os.path.abspath(path))
            else:
                loaded = KeyedVectors.load_word2vec_format(
                    os.path.abspath(path),
                    binary=extension(path) == ".bin",
                    no_header=len(first_line.split()) != 2,
                    unicode_errors="replace",
                    limit=most_words,
                )
        except OSError as error:
            raise DataError(f"cannot read {path}: {error.strerror or error}") from None
        except (ValueError, EOFError, IndexError, TypeError) as error:
            raise DataError(f"{path}: not in word2vec format; a binary file must end in .bin ({error})") from None
        # A repeated word leaves a gap at the end.
        words = [word for word in loaded.index_to_key[:most_words] if word is not None]
        return cls(words, loaded.vectors[: len(words)])

    def write(self, path: str) -> None:
        with replacing_output(path) as file:
            file.writelines(self._lines(is_binary=extension(path) == ".bin"))

    def _lines(self, is_binary: bool) -> Iterator[bytes]:
        yield b"%d %d\n" % self.table.shape
        for word, vector in zip(self.words, self.table, strict=True):
            numbers = vector.astype("<f4").tobytes() if is_binary else " ".join(map(str, vector)).encode()
            yield b"%s %s\n" % ("_".join(word.split()).encode(), numbers)


def _require_gensim() -> None:
    if not find_spec("gensim"):
        raise ZhtkError(
            "word2vec needs gensim, which has no wheel beyond Python 3.13. With a compiler: pip install gensim"
        )
