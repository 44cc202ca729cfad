import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from zhtk.arrays import Array
from zhtk.errors import UsageError
from zhtk.features.checkpoints import BERT, checkpoint_files
from zhtk.features.embeddings import Embeddings
from zhtk.features.ngrams import Family, contiguous
from zhtk.features.state import State
from zhtk.features.tracing import spell_out
from zhtk.features.vectorizer import TFIDF_WEIGHTINGS, Vectorizer, hashed, shared_buckets
from zhtk.features.vocabulary import Vocabulary
from zhtk.lazy import import_extra, resolve
from zhtk.options import Option
from zhtk.rows import Rows
from zhtk.steps.base import Step
from zhtk.steps.cache import NotCachedError
from zhtk.steps.vector_files import VectorFile
from zhtk.text.segmenter import cut_units

_COUNTING = ("tfidf", "count", "binary")
_LONGEST = 8
_APPLIES_TO = {
    "word_ngrams": (*_COUNTING, "hash"),
    "char_ngrams": (*_COUNTING, "hash"),
    "weighting": ("tfidf",),
    "min_df": (*_COUNTING, "word2vec"),
    "select": _COUNTING,
    "features": _COUNTING,
    "buckets": ("hash",),
    "checkpoint": ("bert",),
    **dict.fromkeys(("vectors", "algorithm", "dim", "window", "epochs", "seed"), ("word2vec",)),
}


class Vectorize(Step):
    """Add `vector`. Words are the tokens or, without seg, Han characters and runs of other letters.

    It reads its whole input first, except with hash. train and grid fit it again on their own training rows.
    """

    example = (
        "zhtk seg q.jsonl | zhtk vectorize | zhtk train --model svm\n"
        "zhtk vectorize --char-ngrams 1-3 --select chi2 --features 50000 q.jsonl -o q.npz"
    )
    options = (
        Option(
            "method",
            "word2vec is the mean of the words' vectors, and bert of an encoder's last layer",
            str,
            "tfidf",
            (*_COUNTING, "hash", "word2vec", "bert"),
        ),
        Option("word-ngrams", "lengths of word n-grams: 2 or 1-2; by default 1, unless --char-ngrams", metavar="RANGE"),
        Option("char-ngrams", "lengths of character n-grams, such as 1-3", metavar="RANGE"),
        Option(
            "weighting",
            "smooth is scikit-learn's, sublinear takes the log of counts, zhang and panda are those papers'",
            default="smooth",
            choices=TFIDF_WEIGHTINGS,
        ),
        Option("min-df", "keep what occurs in at least this many rows (word2vec: times)", int, 1, least=1),
        Option("select", "keep the best features by chi-square or mutual information", choices=("chi2", "mi")),
        Option("features", "how many --select keeps", int, 10_000, least=1),
        Option("buckets", "size of a hash vector", int, 1 << 18, least=1, most=1 << 26),
        Option("vectors", "word vectors in word2vec format, in place of training them", metavar="FILE"),
        Option("algorithm", "of word2vec", default="skip-gram", choices=("skip-gram", "cbow")),
        Option("dim", "size of the word vectors", int, 100, least=1, most=4096),
        Option("window", "words on each side that count as context", int, 5, least=1, most=1000),
        Option("epochs", "passes of word2vec: 5, or more on few rows", int, least=1),
        Option("checkpoint", "for bert: a name on the Hugging Face hub, or a folder", default=BERT, metavar="NAME"),
        Option("seed", "seed of word2vec", int, 0, most=2**32 - 1),
    )

    def check(self) -> None:
        values = self.values
        for option in self.options[1:]:
            if values[option.key] != option.default and values["method"] not in _APPLIES_TO[option.key]:
                raise UsageError(f"--{option.name} does not apply to --method {values['method']}")
        if values["features"] != 10_000 and not values["select"]:
            raise UsageError("--features needs --select chi2 or --select mi")
        for key in "word_ngrams", "char_ngrams":
            values[key] = values[key] and "{}-{}".format(*_lengths(values[key]))
        self.uses_torch = values["method"] == "bert"
        self.learns = values["method"] != "hash"
        self._file = VectorFile(values["vectors"], self.may_open_paths) if values["vectors"] else None
        if self._file:
            values["vectors"] = self._file.reference

    def remember(self) -> None:
        if self._file:
            self._file.remember()

    def files_read(self) -> list[Path]:
        return checkpoint_files(self.values["checkpoint"]) if self.uses_torch else []

    def _families(self, rows: Rows) -> tuple[Family, ...]:
        words = self.values["word_ngrams"] or (None if self.values["char_ngrams"] else "1")
        ranges = {"unit" if rows.tokens is None else "word": words, "char": self.values["char_ngrams"]}
        spans = {level: _lengths(text) for level, text in ranges.items() if text}
        return tuple(family for level, (low, high) in spans.items() for family in contiguous(level, high)[low - 1 :])

    def _vectorizer(self, rows: Rows) -> Vectorizer:
        if not hasattr(self, "_made"):
            values = self.values
            weighting = values["weighting"] if values["method"] == "tfidf" else values["method"]
            select = (values["select"], values["features"]) if values["select"] else None
            self._made = Vectorizer(self._families(rows), weighting, values["min_df"], select=select, state=self.state)
        return self._made

    @cached_property
    def embeddings(self) -> Embeddings:
        return Embeddings.from_state(self.state)

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> Rows:
        values = self.values
        if values["method"] == "hash":
            self.state = {"buckets": shared_buckets(rows, self._families(rows), values["buckets"])} if for_model else {}
            return self.apply(rows)
        if self.uses_torch:
            if not self.may_open_paths and values["checkpoint"] != BERT:  # a record must not choose what is loaded
                raise NotCachedError(values["checkpoint"])
            self._embedder = _embedder_class().fetch(values["checkpoint"])
            self.state = self._embedder.state
            return self.apply(rows)
        if values["method"] != "word2vec":
            vectors = self._vectorizer(rows).fit(rows, classes, for_model)
            self.state = self._vectorizer(rows).state
            return replace(rows, vectors=vectors)
        settings = {"sg": values["algorithm"] == "skip-gram", "window": values["window"], "min_count": values["min_df"]}
        self.embeddings = (
            self._file.embeddings
            if self._file
            else Embeddings.train(words_of(rows), values["dim"], values["seed"], values["epochs"], **settings)
        )
        if for_model and not self._file:
            self.embeddings = self.embeddings.of_several_rows(words_of(rows))
        self.state = self.embeddings.to_state()
        return self.apply(rows)

    def check_state(self, state: State) -> None:
        state.all_numbers()
        if self.values["method"] in _COUNTING:
            state.numbers("idf", state.keys())
        elif self.values["method"] == "word2vec":
            state.numbers("table", state.words("words"), None)
        elif self.values["method"] == "bert":
            state.json("about")
        elif "buckets" in state:
            state.indices("buckets", self.values["buckets"], None)

    @cached_property
    def _embedder(self) -> Any:
        return _embedder_class()(self.state)

    def apply(self, rows: Rows) -> Rows:
        if self.uses_torch:
            return replace(rows, vectors=self._embedder.embed(rows))
        if self.values["method"] == "word2vec":
            return replace(rows, vectors=self.embeddings.mean(words_of(rows)))
        if self.values["method"] == "hash":
            return replace(
                rows, vectors=hashed(rows, self._families(rows), self.values["buckets"], self.state.get("buckets"))
            )
        return replace(rows, vectors=self._vectorizer(rows).transform(rows))

    def ngrams(self, rows: Rows) -> tuple[tuple[Family, ...], Vocabulary] | None:
        """What the columns are, where each is one n-gram."""
        is_counting = self.values["method"] in _COUNTING
        return (self._families(rows), self._vectorizer(rows).vocabulary) if is_counting else None

    def feature_names(self, rows: Rows) -> list[str] | None:
        """Each column's n-gram. Only hashes are kept, so they are read off the rows."""
        return spell_out(rows, *ngrams) if (ngrams := self.ngrams(rows)) else None


def _embedder_class() -> Any:
    import_extra("torch", "neural")
    return resolve("features.neural.encoders:SentenceEmbedder")


def words_of(rows: Rows) -> list[list[str]]:
    return cut_units(rows.texts) if rows.tokens is None else rows.tokens


def _lengths(text: str) -> tuple[int, int]:
    """`3` means 1 to 3, as in fastText."""
    found = re.fullmatch(r"(?:(\d{1,2})[-,:])?(\d{1,2})", text)
    low, high = (int(found[1] or 1), int(found[2])) if found else (0, 0)
    if not 1 <= low <= high <= _LONGEST:
        raise UsageError(f"n-gram lengths look like 3 or 2-3, and go from 1 to {_LONGEST}, not '{text}'")
    return low, high
