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
    Strategy,
    WordVectorMean,
    WordVectorSettings,
)
from zhtk.io.model_file.state import State
from zhtk.steps.base import Phase, Step

_STRATEGIES: dict[str, type[Strategy]] = {
    **dict.fromkeys(("tfidf", "count", "binary"), Counts),
    "hash": Hashes,
    "word2vec": WordVectorMean,
    "bert": EncoderMean,
}


@dataclass
class _MethodSettings(Settings):
    method: Literal["tfidf", "count", "binary", "hash", "word2vec", "bert"] = option(
        "tfidf", "word2vec is the mean of the words' vectors; bert is an encoder's, pooled as its checkpoint says"
    )


@dataclass
class VectorizeSettings(EncoderSettings, WordVectorSettings, HashingSettings, CountSettings, _MethodSettings):
    """Those of all the strategies, as they share one command."""


class Vectorize(Step):
    """Add `vector`. Words are the tokens or, without seg, Han characters and runs of other letters.

    It reads its whole input first, except with hash. train and grid fit it again on their own training rows.
    """

    example = (
        "zhtk seg q.jsonl | zhtk vectorize | zhtk train --model svm\n"
        "zhtk vectorize --char-ngrams 1-3 --select chi2 --features 50000 q.jsonl -o q.npz"
    )
    settings: VectorizeSettings

    def check(self) -> None:
        method = self.settings.method
        own = {"method", *(found.key for found in options_of(settings_class_of(_STRATEGIES[method])))}
        for found in self.options():
            if found.key not in own and getattr(self.settings, found.key) != found.default:
                raise UsageError(f"--{found.name} does not apply to --method {method}")
        self._unfitted_strategy = strategy = _STRATEGIES[method](method, self.settings, self.may_open_paths)
        self.phase = Phase.LEARNING if strategy.learns else Phase.FROZEN
        self.needs_fit, self.is_fork_safe = strategy.needs_fit, strategy.is_fork_safe

    @cached_property
    def strategy(self) -> Strategy:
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

    def remember(self) -> None:
        self.strategy.remember()

    def files_read(self) -> list[Path]:
        return self.strategy.files_read()


def strategy_of(steps: list[Step]) -> Strategy | None:
    return next((step.strategy for step in steps if isinstance(step, Vectorize)), None)
