"""Joulin et al.'s classifier: the mean of n-gram embeddings, then a softmax layer."""

import numpy as np

from zhtk.arrays import Array, aligned_zeros, offsets
from zhtk.errors import ZhtkError
from zhtk.features.neural.devices import gpu_count
from zhtk.features.ngrams import LETTERS, Family, contiguous
from zhtk.features.sparse import Sparse
from zhtk.features.state import State
from zhtk.lazy import import_extra, resolve
from zhtk.models.base import Examples
from zhtk.models.classical.ngram_table import BALANCE_HELP, NGRAM_PARAMETERS, NgramTable, quantise
from zhtk.notes import progress
from zhtk.options import Option

_MOST_FEATURES = 700_000
_LEAST_UPDATES = 150_000  # small data sets get more passes, to reach this
_USUAL_SCALE = 0.7  # on held-out rows the trained softmax is overconfident by about this much
_DIVERGED = 1e4
_LEAST_PACE = 0.05
_TYPICAL_NGRAMS = 20
_RIVALS = 128


class FastText(NgramTable):
    parameters = (
        Option("dim", "size of the embeddings: 16, or more for many classes", int, least=1, most=1024),
        Option("epochs", "passes over the rows: 10, more on few rows, fewer on millions", int, least=1),
        Option("lr", "learning rate, which falls to zero: 0.1, or 0.5 for many classes", float, least=1e-9),
        Option("dropout", "share of a row's n-grams left out of each update", float, 0.5, most=0.95),
        Option("balance", BALANCE_HELP, float, 0.5, most=10),
        Option(
            "engine",
            "numba on the CPU, or the networks' trainer, which a GPU needs",
            str,
            "auto",
            ("auto", "numba", "torch"),
        ),
        *NGRAM_PARAMETERS,
    )
    default_recipe = "norm | lower"
    is_chancy = True
    uses_gpu = True

    def families(self) -> list[Family]:
        units = contiguous("unit", self.settings["char_ngrams"], edges=True)
        return [*units, *contiguous("word", self.settings["word_ngrams"]), LETTERS]

    def _uses_trainer(self, device: str) -> bool:
        """`auto` stays on the CPU, where the compiled loop is quicker than the trainer is on a GPU."""
        engine = self.settings["engine"]
        return bool(engine == "torch" or (engine == "auto" and device in ("cuda", "mps")))

    def gpu_count(self, device: str) -> int:
        return gpu_count(device) if device in ("cuda", "mps") else 0

    def fit(self, examples: Examples) -> None:
        counts, frequencies = self.learn_vocabulary(examples.rows, _MOST_FEATURES)
        settings, rows = self.settings, len(examples)
        usual_epochs = max(_LEAST_UPDATES // rows, min(10, 5_000_000 // rows), 3)
        settings["epochs"] = settings["epochs"] or min(usual_epochs, 2000)
        settings["dim"] = settings["dim"] or min(16 * -(-examples.class_count // 16), 128)
        settings["lr"] = settings["lr"] or (0.5 if examples.class_count > _RIVALS else 0.1)
        sizes = examples.sizes
        if not examples.labelling.is_exclusive:
            self.refuse_setting("balance", "with several labels a row")
            prior = np.log(sizes / (rows + 1 - sizes)).astype(np.float32)
            self.state["bias"] = prior * np.float32(_USUAL_SCALE)
        else:
            # The classes' priors are supplied in training and withheld later, which evens out skewed classes.
            prior = (settings["balance"] * np.log(sizes / sizes.max())).astype(np.float32)
        if self._uses_trainer(examples.device):
            import_extra("torch", "neural")
            train_bag = resolve("models.neural.bag:train_bag")
            table, output = train_bag(counts, len(self.vocabulary), prior, settings, examples)
        else:
            table, output = self._descend(counts, frequencies, prior, examples)
        self.state["table"], step = quantise(table)
        self.state["output"] = np.ascontiguousarray(output.T * np.float32(step * _USUAL_SCALE))

    def _descend(self, counts: Sparse, frequencies: Array, prior: Array, examples: Examples) -> tuple[Array, Array]:
        from zhtk.models.classical.fasttext_kernels import train_epoch

        rows, classes, class_count, sizes = examples.rows, examples.classes, examples.class_count, examples.sizes
        settings, epochs, dim = self.settings, self.settings["epochs"], self.settings["dim"]
        random = np.random.default_rng(examples.seed)
        # Zero embeddings, unlike random ones, add no noise through n-grams that are seldom updated.
        table = aligned_zeros(len(self.vocabulary), dim)
        output = random.standard_normal((class_count, dim), np.float32) * np.float32((16 / dim) ** 0.25)
        paces = _paces(counts, frequencies, classes, sizes)
        shares = tuple(examples.shares) if examples.shares else None
        data = counts.bounds, counts.columns.view(np.uint32), classes, shares, not examples.labelling.is_exclusive
        scratch = np.zeros((2, counts.lengths.max() + 1), np.uint32)
        if (
            not examples.labelling.is_exclusive
        ):  # each class meets fewer of the rows that lack it, which raises its odds
            prior = prior + np.float32(np.log(max(class_count / _RIVALS, 1)))
        rates = np.linspace(settings["lr"], 0, epochs + 1)
        for epoch in range(epochs):
            progress("fitting", epoch, epochs)
            order, noise = random.permutation(len(rows)), random.integers(1 << 63, dtype=np.uint64)
            pace = rates[epoch : epoch + 2], settings["dropout"]
            train_epoch(*data, order, *pace, noise, _RIVALS, prior, paces, scratch, table, output)
            if not np.abs(output).max() < _DIVERGED:
                raise ZhtkError(f"training diverged at the learning rate {settings['lr']:g}. Lower it with --set lr=…")
        return table, output

    def check_state(self, state: State, class_count: int) -> None:
        state.numbers("table", state.keys(len(self.families())), self.settings["dim"])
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
        counts.bounds, counts.columns.view(np.uint32), *by_class, sizes.mean() / sizes, len(frequencies)
    )
    paces = np.maximum(1 - entropies / np.log(len(sizes)), 0) + _LEAST_PACE
    return np.asarray(paces / np.average(paces, weights=frequencies) / _TYPICAL_NGRAMS, np.float32)
