"""Defines the `vectorize` step. The work of each --method is done in `features/vectorize_methods.py`."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from zhtk.core.arrays import Array
from zhtk.core.errors import UsageError
from zhtk.core.options import Settings, option, options_of, settings_class_of
from zhtk.core.rows import Rows
from zhtk.features.vectorize_methods import (
    Counts,
    CountSettings,
    EncoderMean,
    EncoderSettings,
    Hashes,
    HashingSettings,
    VectorizeMethod,
    WordVectorMean,
    WordVectorSettings,
)
from zhtk.io.model_file.state import State
from zhtk.steps.base import Phase, Step

_STRATEGIES: dict[str, type[VectorizeMethod]] = {
    **dict.fromkeys(("tfidf", "count", "binary"), Counts),
    "hash": Hashes,
    "word2vec": WordVectorMean,
    "bert": EncoderMean,
}


@dataclass
class _MethodSettings(Settings):
    method: Literal["tfidf", "count", "binary", "hash", "word2vec", "bert"] = option(
        "tfidf", "word2vec is the mean of the words' vectors; bert is a pretrained encoder's vector of the text"
    )


@dataclass
class VectorizeSettings(EncoderSettings, WordVectorSettings, HashingSettings, CountSettings, _MethodSettings):
    """Holds the options of all the methods, because they share one command."""


class Vectorize(Step):
    """Add `vector` to each row.

    The words are the row's tokens. Without seg, they are single Han characters and runs of other letters.

    It reads its whole input first, except with --method hash. train and grid fit it again on their own training rows.
    """

    example = (
        "zhtk seg q.jsonl | zhtk vectorize | zhtk train --model svm\n"
        "zhtk vectorize --char-ngrams 1-3 --select chi2 --features 50000 q.jsonl -o q.npz"
    )
    settings: VectorizeSettings

    def check(self) -> None:
        method = self.settings.method
        method_keys = {"method", *(declared.key for declared in options_of(settings_class_of(_STRATEGIES[method])))}
        for declared in self.options():
            if declared.key not in method_keys and getattr(self.settings, declared.key) != declared.default:
                raise UsageError(f"--{declared.name} does not apply to --method {method}")
        self._unfitted_strategy = strategy = _STRATEGIES[method](method, self.settings, self.may_open_paths)
        self.phase = Phase.LEARNING if strategy.learns else Phase.FROZEN
        self.needs_fit = strategy.needs_fit
        self.is_fork_safe = strategy.is_fork_safe

    @cached_property
    def strategy(self) -> VectorizeMethod:
        """Return the object that implements --method. It shares this step's `state`."""
        return self._unfitted_strategy.with_state(self.state)

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        self.strategy.fit(rows, classes, for_model)

    def fit_apply(self, rows: Rows, classes: Array | None, for_model: bool) -> Rows:
        self.strategy.device = self.device
        return replace(rows, vectors=self.strategy.fit_vectors(rows, classes, for_model))

    def apply(self, rows: Rows) -> Rows:
        self.strategy.device = self.device
        return replace(rows, vectors=self.strategy.vectors(rows))

    def check_state(self, state: State) -> None:
        self.strategy.check_state(state)

    def cache_files(self) -> None:
        self.strategy.cache_files()

    def files_read(self) -> list[Path]:
        return self.strategy.files_read()


def strategy_of(steps: list[Step]) -> VectorizeMethod | None:
    """Return the object that implements the method of the `vectorize` step, or None if there is no such step."""
    return next((step.strategy for step in steps if isinstance(step, Vectorize)), None)
