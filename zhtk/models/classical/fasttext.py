"""Joulin et al.'s classifier: the mean of n-gram embeddings, then a softmax layer."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from zhtk.core.arrays import Array, aligned_zeros, offsets
from zhtk.core.errors import ZhtkError
from zhtk.core.options import option
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import LETTERS, Family, contiguous
from zhtk.io.model_file.state import State
from zhtk.models.base import Examples
from zhtk.models.classical.ngram_table import BALANCE_HELP, NgramSettings, NgramTable, quantise_in_place
from zhtk.models.labelling import Labelling
from zhtk.runtime.devices import gpu_count
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.notes import progress

_MOST_FEATURES = 700_000
_LEAST_UPDATES = 150_000  # small data sets get more passes, to reach this
_USUAL_SCALE = 0.7  # on held-out rows the trained softmax is overconfident by about this much
_DIVERGED = 1e4
_LEAST_PACE = 0.05
_TYPICAL_NGRAMS = 20
_RIVALS = 128


@dataclass
class FastTextSettings(NgramSettings):
    dim: int | None = option(None, "size of the embeddings: 16, or more for many classes", least=1, most=1024)
    epochs: int | None = option(None, "passes over the rows: 10, more on few rows, fewer on millions", least=1)
    lr: float | None = option(
        None, "learning rate, which falls to zero: 0.1, or 0.5 for many classes", least=1e-9, tried=(0.03, 0.6)
    )
    dropout: float = option(0.5, "share of a row's n-grams left out of each update", most=0.95, tried=(0, 0.8))
    balance: float = option(0.5, BALANCE_HELP, most=10, tried=(0, 1))
    engine: Literal["auto", "numba", "torch"] = option(
        "auto", "numba on the CPU, or the networks' trainer, which a GPU needs"
    )


class FastText(NgramTable):
    settings: FastTextSettings
    default_recipe = "norm | mask --remove | lower"
    is_stochastic = True
    uses_gpu = True

    def families(self) -> list[Family]:
        units = contiguous("unit", self.settings.char_ngrams, edges=True)
        return [*units, *contiguous("word", self.settings.word_ngrams), LETTERS]

    def _uses_trainer(self, device: str) -> bool:
        """`auto` stays on the CPU, where the compiled loop is quicker than the trainer is on a GPU."""
        engine = self.settings.engine
        return bool(engine == "torch" or (engine == "auto" and device in ("cuda", "mps")))

    def gpu_count(self, device: str) -> int:
        return gpu_count(device) if device in ("cuda", "mps") else 0

    @classmethod
    def meaningless_settings(cls, labelling: Labelling, class_count: int) -> dict[str, str]:
        return {} if labelling.is_exclusive else {"balance": "with several labels a row"}

    def fit(self, examples: Examples) -> None:
        self.refuse_meaningless_settings(examples)
        counts, frequencies = self.learn_vocabulary(examples.rows, _MOST_FEATURES)
        settings, rows = self.settings, len(examples)
        usual_epochs = max(_LEAST_UPDATES // rows, min(10, 5_000_000 // rows), 3)
        epochs = settings.epochs = settings.epochs or min(usual_epochs, 2000)
        dim = settings.dim = settings.dim or min(16 * -(-examples.class_count // 16), 128)
        lr = settings.lr = settings.lr or (0.5 if examples.class_count > _RIVALS else 0.1)
        sizes = examples.sizes
        if not examples.labelling.is_exclusive:
            prior = np.log(sizes / (rows + 1 - sizes)).astype(np.float32)
            self.state["bias"] = prior * np.float32(_USUAL_SCALE)
        else:
            # The classes' priors are supplied in training and withheld later, which evens out skewed classes.
            prior = (settings.balance * np.log(sizes / sizes.max())).astype(np.float32)
        if self._uses_trainer(examples.device):
            import_extra("torch", "neural")
            from zhtk.models.neural.bag import train_bag

            table, output = train_bag(
                counts, len(self.vocabulary), prior, examples, dim=dim, epochs=epochs, lr=lr, dropout=settings.dropout
            )
        else:
            table, output = self._descend(counts, frequencies, prior, examples, dim, epochs, lr)
        self.state["table"], step = quantise_in_place(table)
        self.state["output"] = np.ascontiguousarray(output.T * np.float32(step * _USUAL_SCALE))

    def _descend(
        self, counts: Sparse, frequencies: Array, prior: Array, examples: Examples, dim: int, epochs: int, lr: float
    ) -> tuple[Array, Array]:
        from zhtk.models.classical.fasttext_kernels import train_epoch

        rows, classes, class_count, sizes = examples.rows, examples.classes, examples.class_count, examples.sizes
        random = np.random.default_rng(examples.seed)
        # Zero embeddings, unlike random ones, add no noise through n-grams that are seldom updated.
        table = aligned_zeros(len(self.vocabulary), dim)
        output = random.standard_normal((class_count, dim), np.float32) * np.float32((16 / dim) ** 0.25)
        paces = _paces(counts, frequencies, classes, sizes)
        soft_labels = tuple(examples.soft_labels) if examples.soft_labels else None
        data = counts.indptr, counts.indices.view(np.uint32), classes, soft_labels, not examples.labelling.is_exclusive
        scratch = np.zeros((2, counts.lengths.max() + 1), np.uint32)
        if (
            not examples.labelling.is_exclusive
        ):  # each class meets fewer of the rows that lack it, which raises its odds
            prior = prior + np.float32(np.log(max(class_count / _RIVALS, 1)))
        rates = np.linspace(lr, 0, epochs + 1)
        for epoch in range(epochs):
            progress("fitting", epoch, epochs)
            order, noise = random.permutation(len(rows)), random.integers(1 << 63, dtype=np.uint64)
            pace = rates[epoch : epoch + 2], self.settings.dropout
            train_epoch(*data, order, *pace, noise, _RIVALS, prior, paces, scratch, table, output)
            if not np.abs(output).max() < _DIVERGED:
                raise ZhtkError(f"training diverged at the learning rate {lr:g}. Lower it with --set lr=…")
        return table, output

    def check_state(self, state: State, class_count: int) -> None:
        state.numbers("table", state.keys(len(self.families())), self.settings.dim)
        state.numbers("output", state.arrays["table"].shape[1], class_count)
        if "bias" in state:
            state.numbers("bias", class_count)

    def row_factors(self, rows: Sparse) -> Array:
        return np.asarray(1 / np.maximum(rows.lengths, 1), np.float32)

    def to_classes(self, sums: Array) -> Array:
        return np.asarray(sums @ self.state["output"])


def _paces(counts: Sparse, frequencies: Array, classes: Array, sizes: Array) -> Array:
    """Each embedding's share of the learning rate: more for n-grams that keep to few classes.

    It does not shrink with the row's length, as a plain mean's gradient would, so long texts train too.
    """
    from zhtk.models.classical.fasttext_kernels import class_entropies

    by_class = np.argsort(classes, kind="stable"), offsets(np.bincount(classes))
    entropies = class_entropies(
        counts.indptr, counts.indices.view(np.uint32), *by_class, sizes.mean() / sizes, len(frequencies)
    )
    paces = np.maximum(1 - entropies / np.log(len(sizes)), 0) + _LEAST_PACE
    return np.asarray(paces / np.average(paces, weights=frequencies) / _TYPICAL_NGRAMS, np.float32)
