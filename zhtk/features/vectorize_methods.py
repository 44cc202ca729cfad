"""The four ways in which `vectorize` makes a row's vector."""

import copy
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from zhtk.core.arrays import Array
from zhtk.core.errors import UsageError
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.core.vectors import Vectors
from zhtk.features.copies import count_texts
from zhtk.features.encoders.checkpoints import BERT, checkpoint_files
from zhtk.features.ngrams.counting import Family, contiguous
from zhtk.features.ngrams.vectorizer import TfidfWeighting, Vectorizer, hashed, shared_buckets
from zhtk.features.ngrams.vocabulary import Vocabulary
from zhtk.features.word_vectors.files import VectorFile
from zhtk.features.word_vectors.word2vec import Embeddings
from zhtk.io.files.cache import NotCachedError
from zhtk.io.model_file.state import State, check_model_size
from zhtk.runtime.lazy import import_extra
from zhtk.text.segmenter import words_of

if TYPE_CHECKING:
    from zhtk.features.encoders.sentences import SentenceEmbedder

_LONGEST = 8


class Strategy:
    settings: Settings
    learns = True  # from the rows, at least within a model
    needs_fit = True
    is_fork_safe = True
    device = "auto"

    def __init__(self, method: str, settings: Settings, may_open_paths: bool) -> None:
        self.method, self.settings, self.may_open_paths = method, settings, may_open_paths
        self.state: dict[str, Array] = {}
        self.check()

    def with_state(self, state: dict[str, Array]) -> Self:
        """A copy that reads, and `fit` fills, this very dictionary."""
        other = copy.copy(self)
        other.state = state
        return other

    def check(self) -> None:
        """Refuse settings that cannot work together, and give each its one spelling."""

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        raise NotImplementedError

    def vectors(self, rows: Rows) -> Vectors:
        raise NotImplementedError

    def fit_vectors(self, rows: Rows, classes: Array | None, for_model: bool) -> Vectors:
        self.fit(rows, classes, for_model)
        return self.vectors(rows)

    def check_state(self, state: State) -> None:
        raise NotImplementedError

    def ngrams(self, rows: Rows) -> tuple[tuple[Family, ...], Vocabulary] | None:
        """What the columns are, where each is one n-gram."""
        return None

    def remember(self) -> None:
        """Leave the user's files in the cache."""

    def files_read(self) -> list[Path]:
        return []


@dataclass
class RangeSettings(Settings):
    word_ngrams: str | None = option(
        None, "lengths of word n-grams: 2 or 1-2; by default 1, unless --char-ngrams", metavar="RANGE"
    )
    char_ngrams: str | None = option(None, "lengths of character n-grams, such as 1-3", metavar="RANGE")


@dataclass
class RarenessSettings(Settings):
    min_df: int = option(1, "keep what occurs in at least this many rows (word2vec: times)", least=1)


class _NgramStrategy(Strategy):
    settings: RangeSettings

    def check(self) -> None:
        settings = self.settings
        settings.word_ngrams, settings.char_ngrams = (
            text and "{}-{}".format(*_lengths(text)) for text in (settings.word_ngrams, settings.char_ngrams)
        )

    def families(self, rows: Rows) -> tuple[Family, ...]:
        words = self.settings.word_ngrams or (None if self.settings.char_ngrams else "1")
        ranges = {"unit" if rows.tokens is None else "word": words, "char": self.settings.char_ngrams}
        spans = {level: _lengths(text) for level, text in ranges.items() if text}
        return tuple(family for level, (low, high) in spans.items() for family in contiguous(level, high)[low - 1 :])


@dataclass
class CountSettings(RarenessSettings, RangeSettings):
    weighting: TfidfWeighting = option(
        "smooth", "smooth is scikit-learn's, sublinear takes the log of counts, zhang and panda are those papers'"
    )
    select: Literal["chi2", "mi"] | None = option(None, "keep the best features by chi-square or mutual information")
    features: int = option(10_000, "how many --select keeps", least=1)


class Counts(_NgramStrategy):
    """A column for each n-gram: its TF-IDF, count or presence."""

    settings: CountSettings
    _made: Vectorizer | None = None

    def check(self) -> None:
        super().check()
        if self.method != "tfidf" and self.settings.weighting != CountSettings.weighting:
            raise UsageError(f"--weighting does not apply to --method {self.method}")
        if self.settings.features != CountSettings.features and not self.settings.select:
            raise UsageError("--features needs --select chi2 or --select mi")

    def _vectorizer(self, rows: Rows) -> Vectorizer:
        if self._made is None:
            settings = self.settings
            weighting = settings.weighting if self.method == "tfidf" else self.method
            select = (settings.select, settings.features) if settings.select else None
            self._made = Vectorizer(self.families(rows), weighting, settings.min_df, select=select, state=self.state)
        return self._made

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        self.fit_vectors(rows, classes, for_model)

    def fit_vectors(self, rows: Rows, classes: Array | None, for_model: bool) -> Vectors:
        vectors = self._vectorizer(rows).fit(rows, classes, for_model)
        self.state.update(self._vectorizer(rows).state)
        return vectors

    def vectors(self, rows: Rows) -> Vectors:
        return self._vectorizer(rows).transform(rows)

    def check_state(self, state: State) -> None:
        state.numbers("idf", state.keys())

    def ngrams(self, rows: Rows) -> tuple[tuple[Family, ...], Vocabulary]:
        return self.families(rows), self._vectorizer(rows).vocabulary


@dataclass
class HashingSettings(RangeSettings):
    buckets: int = option(1 << 18, "size of a hash vector", least=1, most=1 << 26)


class Hashes(_NgramStrategy):
    """Counts in a fixed number of buckets. Only a model learns anything: which of them it may use.

    With no `buckets` in the state, all of them are used.
    """

    settings: HashingSettings
    needs_fit = False

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        if for_model:
            self.state["buckets"] = shared_buckets(rows, self.families(rows), self.settings.buckets)

    def vectors(self, rows: Rows) -> Vectors:
        return hashed(rows, self.families(rows), self.settings.buckets, self.state.get("buckets"))

    def check_state(self, state: State) -> None:
        if "buckets" in state:
            state.indices("buckets", self.settings.buckets, None)


@dataclass
class WordVectorSettings(RarenessSettings):
    vectors: str | None = option(None, "word vectors in word2vec format, in place of training them", metavar="FILE")
    algorithm: Literal["skip-gram", "cbow"] = option("skip-gram", "of word2vec")
    dim: int = option(100, "size of the word vectors", least=1, most=4096)
    window: int = option(5, "words on each side that count as context", least=1, most=1000)
    epochs: int | None = option(None, "passes of word2vec: 5, or more on few rows", least=1)
    seed: int = option(0, "seed of word2vec", most=2**32 - 1)


class WordVectorMean(Strategy):
    settings: WordVectorSettings

    def check(self) -> None:
        self._file = VectorFile(self.settings.vectors, self.may_open_paths) if self.settings.vectors else None
        if self._file:
            self.settings.vectors, self.learns = self._file.reference, False

    @cached_property
    def embeddings(self) -> Embeddings:
        return Embeddings.from_state(self.state)

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        self.embeddings = self._file.embeddings if self._file else self._train(rows, for_model)
        if for_model:
            check_model_size(self.embeddings.table.nbytes, "the word vectors", "Use fewer words, or shorter vectors")
        self.state.update(self.embeddings.to_state())

    def _train(self, rows: Rows, for_model: bool) -> Embeddings:
        settings, words = self.settings, words_of(rows)
        gensims = {"sg": settings.algorithm == "skip-gram", "window": settings.window, "min_count": settings.min_df}
        embeddings = Embeddings.train(words, settings.dim, settings.seed, settings.epochs, **gensims)
        return embeddings.of_several_rows(count_texts(words, rows)) if for_model else embeddings

    def vectors(self, rows: Rows) -> Vectors:
        return self.embeddings.mean(words_of(rows))

    def check_state(self, state: State) -> None:
        state.numbers("table", state.words("words"), None)

    def remember(self) -> None:
        if self._file:
            self._file.remember()


@dataclass
class EncoderSettings(Settings):
    checkpoint: str = option(BERT, "for bert: a name on the Hugging Face hub, or a folder", metavar="NAME")


class EncoderMean(Strategy):
    settings: EncoderSettings
    learns = is_fork_safe = False

    @cached_property
    def _embedder(self) -> "SentenceEmbedder":
        import_extra("torch", "neural")
        from zhtk.features.encoders.sentences import SentenceEmbedder

        return SentenceEmbedder(self.state)

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        if not self.may_open_paths and self.settings.checkpoint != BERT:  # a record must not choose what is loaded
            raise NotCachedError(self.settings.checkpoint)
        import_extra("torch", "neural")
        from zhtk.features.encoders.sentences import fetch_embedder

        self._embedder = fetch_embedder(self.settings.checkpoint)
        self.state.update(self._embedder.state)

    def vectors(self, rows: Rows) -> Vectors:
        embeddings = self._embedder.embed(rows.spaced, self.device)
        return Vectors(embeddings, embeddings.shape[1])

    def check_state(self, state: State) -> None:
        state.json("about")
        state.all_numbers()

    def files_read(self) -> list[Path]:
        return checkpoint_files(self.settings.checkpoint)


def _lengths(text: str) -> tuple[int, int]:
    """`3` means 1 to 3, as in fastText."""
    found = re.fullmatch(r"(?:(\d{1,2})[-,:])?(\d{1,2})", text)
    low, high = (int(found[1] or 1), int(found[2])) if found else (0, 0)
    if not 1 <= low <= high <= _LONGEST:
        raise UsageError(f"n-gram lengths look like 3 or 2-3, and go from 1 to {_LONGEST}, not '{text}'")
    return low, high
