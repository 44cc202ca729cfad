"""The default kind: a linear SVM on class-weighted n-grams, blended with naive Bayes.

Each class's SVM sees the n-grams scaled by how strongly they speak for or against that class, after
Wang and Manning's NBSVM. Everything folds into one table, so a prediction is a sum of its rows.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from zhtk.core.arrays import Array, segment_sums
from zhtk.core.hashing import family_of, slices
from zhtk.core.options import option
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.features.ngrams.counting import LETTERS, Family, contiguous
from zhtk.features.ngrams.vocabulary import number_rows
from zhtk.io.model_file.state import State
from zhtk.models.base import Examples
from zhtk.models.classical.ngram_table import BALANCE_HELP, NgramSettings, NgramTable, most_features, quantise_in_place
from zhtk.models.classical.shards import Shard, shard_rows
from zhtk.models.labelling import Labelling
from zhtk.runtime.notes import progress
from zhtk.runtime.parallel import thread_map, threads

# These and the defaults were chosen by cross-validation on sets of short and of long texts at once.
_UNIT_WEIGHTS = (1.4, 0.75, 0.7, 0.4, 0.3, 0.2)
_WORD_WEIGHTS = (1.0, 0.4, 0.3)
_SKIP_WEIGHT = _LETTER_WEIGHT = 0.5
_IDF_POWER = 0.7
_SHORT_ROW = 100  # distinct n-grams, or about 25 characters
_WIDEST_BLOCK = 16
_SIGMOID_SCALE = 4.0
_MOST_SHARPENING = 3.0  # for long rows, where naive Bayes adds little to the scores
_MOST_DENSE = 250  # classes. The dense table is about a point more accurate
_SPARSE_SCALE = 2.0
_ENTRIES_AT_ONCE = 1 << 20


@dataclass
class LinearSettings(NgramSettings):
    C: float = option(0.8, "higher fits the training rows more closely", least=1e-6, most=1e6, tried=(0.1, 8))
    nb: float = option(0.06, "weight of naive Bayes beside the SVM; long texts get less", most=100, tried=(0, 0.25))
    balance: float = option(0.1, BALANCE_HELP, most=10, tried=(0, 0.8))
    epochs: int | None = option(None, "passes over the rows: 6, or 4 on many rows", least=1, most=1000)


class Linear(NgramTable):
    settings: LinearSettings

    def _weighted_families(self) -> dict[Family, float]:
        units = contiguous("unit", self.settings.char_ngrams, edges=True)
        words = contiguous("word", self.settings.word_ngrams, edges=True)
        weights = dict(zip(units, _UNIT_WEIGHTS, strict=False)) | dict(zip(words, _WORD_WEIGHTS, strict=False))
        if self.settings.char_ngrams > 2:
            weights[Family("unit", (0, 2))] = _SKIP_WEIGHT
        return weights | {LETTERS: _LETTER_WEIGHT}

    def families(self) -> list[Family]:
        return list(self._weighted_families())

    @classmethod
    def meaningless_settings(cls, labelling: Labelling, class_count: int) -> dict[str, str]:
        if class_count > _MOST_DENSE:
            return {"C": f"beyond {_MOST_DENSE} classes, where it is no SVM"}
        return {} if labelling.is_exclusive else {"nb": "with several labels a row"}  # its weights only compare classes

    def fit(self, examples: Examples) -> None:
        rows, class_count, sizes = examples.rows, examples.class_count, examples.sizes
        is_exclusive = examples.labelling.is_exclusive
        self.refuse_meaningless_settings(examples)
        shards, frequencies = self._count(rows, class_count)
        family_weights = np.array(list(self._weighted_families().values()))
        idf = np.log((1 + len(rows)) / (1 + frequencies)) + 1
        weights = (family_weights[family_of(self.vocabulary.keys)] * idf**_IDF_POWER).astype(np.float32)
        self.state["weights"] = weights
        length = max(frequencies.sum() / len(rows) / _SHORT_ROW, 1.0)  # of the mean row, against a short one
        epochs = self.settings.epochs = self.settings.epochs or (6 if len(rows) < 50_000 else 4)
        if class_count > _MOST_DENSE:
            self._fit_sparse(shards[0].load(), weights, examples, epochs, length)
            return
        if not is_exclusive:
            self.settings.nb = 0.0
        table, bias = self._solve(shards, weights, frequencies, examples, epochs, length)
        # These scales make the probabilities about right even with no holdout to calibrate on.
        if not is_exclusive:
            usual_scale, sizes = _SIGMOID_SCALE, sizes / len(rows)
        else:
            usual_scale = 0.6 + 0.75 * np.log(class_count)
            usual_scale *= min(np.cbrt(length), _MOST_SHARPENING)
            # Only differences between classes matter, and small numbers survive rounding better.
            table -= (table @ np.full(class_count, 1 / class_count, np.float32))[:, None]
        self.state["table"], step = quantise_in_place(table)
        self.state["step"] = np.array([step * usual_scale], np.float32)
        self.state["bias"] = (usual_scale * (bias - self.settings.balance * np.log(sizes))).astype(np.float32)

    def _count(self, rows: Rows, class_count: int) -> tuple[list[Shard], Array]:
        """The rows' amounts, and in how many rows each n-gram occurs. The first shard chooses the n-grams."""
        is_dense = class_count <= _MOST_DENSE
        first, *others = shard_rows(rows) if is_dense else [np.arange(len(rows))]
        rows, most = replace(rows, vectors=None, heads=None), most_features(class_count if is_dense else 2)
        counts, frequencies = self.learn_vocabulary(rows.take(first) if others else rows, most)
        shards = [Shard(first, _amounts_as_bytes(counts), bool(others))]
        for at in others:
            counts, _, more = number_rows(rows.take(at), self.families(), self.vocabulary, {})
            shards.append(Shard(at, _amounts_as_bytes(counts), True))
            frequencies += more
        return shards, frequencies

    def _bayes_weight(self, length: float) -> float:
        """Naive Bayes takes overlapping n-grams for separate evidence, so on long rows it would outvote the rest."""
        return self.settings.nb / length

    def _fit_sparse(self, amounts: Sparse, weights: Array, examples: Examples, epochs: int, length: float) -> None:
        from zhtk.models.classical.many_classes import sparse_table

        settings, sizes = self.settings, examples.sizes
        rows = amounts._replace(values=amounts.values * weights.take(amounts.indices)).normalised(2)
        is_exclusive, log_shares = examples.labelling.is_exclusive, np.log(sizes / len(examples)).astype(np.float32)
        prior = np.zeros_like(log_shares) if is_exclusive else log_shares
        table = sparse_table(rows, len(weights), examples, prior, self._bayes_weight(length), epochs)
        bias = prior - np.float32(settings.balance) * (log_shares - log_shares.mean())
        self.state |= table.scale_rows(weights).to_state("table") | {"bias": bias}
        self.state["step"] = np.array([_SPARSE_SCALE if is_exclusive else 1], np.float32)

    def _all_row_factors(self, amounts: Sparse) -> Array:
        parts = [amounts.between(*bounds) for bounds in slices(amounts.lengths, _ENTRIES_AT_ONCE)]
        return np.concatenate(thread_map(self.row_factors, parts))

    def _solve(
        self, shards: list[Shard], weights: Array, frequencies: Array, examples: Examples, epochs: int, length: float
    ) -> tuple[Array, Array]:
        from zhtk.models.classical.linear_kernels import add_class_counts, class_statistics, descend_svm

        sizes, targets, random = examples.sizes, examples.soft_labels, np.random.default_rng(examples.seed)
        orders = [[random.permutation(len(shard.rows)).astype(np.int32) for shard in shards] for _ in range(epochs)]
        factors = [self._all_row_factors(shard.load()) for shard in shards]
        logs = np.log1p(np.arange(frequencies.max() + 1, dtype=np.float32))
        slacks = np.full(len(sizes), 0.5 / self.settings.C)
        table = np.empty((len(weights), len(sizes)), np.float32)
        bias = np.zeros(len(sizes), np.float32)

        def solve_block(block: Array) -> None:
            first, last, width = int(block[0]), int(block[-1]) + 1, len(block)

            def loaded() -> Iterator[tuple[tuple[Array, Array, Array, Array, Array | None, int], Array]]:
                """For each shard, the kernels' first arguments, and the amounts."""
                for shard, own_factors in zip(shards, factors, strict=True):
                    indptr, indices, values = shard.load()
                    soft_labels = targets.take_rows(shard.rows).dense(first, last) if targets else None
                    classes = examples.classes[shard.rows]
                    yield (indptr, indices.view(np.uint32), own_factors, classes, soft_labels, first), values

            scales, bayes, svm = np.zeros((3, len(weights), width), np.float32)
            sums = scales, bayes, np.zeros(len(weights)), np.zeros(width), np.zeros(width)
            for data, values in loaded():
                add_class_counts(*data, values, weights, sizes.mean() / sizes[block], *sums)
            class_statistics(len(examples), weights, frequencies, logs, *sums)
            row_states = [np.zeros((2, len(shard.rows), width), np.float32) for shard in shards]
            for epoch in range(epochs):
                if first // width % threads() == 0:
                    progress("fitting", first + epoch / epochs * width * threads(), len(sizes))
                for (data, values), order, (duals, curvatures) in zip(loaded(), orders[epoch], row_states, strict=True):
                    descend_svm(*data, order, values, scales, slacks, duals, curvatures, svm, bias)
            bayes *= self._bayes_weight(length)
            np.add(svm, bayes, out=table[:, first:last])

        thread_map(solve_block, class_blocks(len(sizes)))
        return table, bias

    def check_state(self, state: State, class_count: int) -> None:
        features = state.keys(len(self.families()))
        state.numbers("weights", features, least=0)
        state.numbers("step", 1, least=0)
        state.numbers("bias", class_count)
        state.matrix("table", features, class_count, may_be_dense=True)

    def amounts(self, counts: Sparse) -> Sparse:
        if "ignores_repeats" in self.state:  # set by `migration.py`, for a model that was fitted on presence alone
            return counts.present()
        return counts._replace(values=1 + np.log(counts.values, dtype=np.float32))

    def row_factors(self, rows: Sparse) -> Array:
        squares = np.square(self.state["weights"].take(rows.indices) * rows.values).astype(np.float32, copy=False)
        return 1 / np.sqrt(np.maximum(segment_sums(squares, rows.indptr), 1e-12))

    def to_classes(self, sums: Array) -> Array:
        return np.asarray(sums * self.state["step"])


def _amounts_as_bytes(counts: Sparse) -> Sparse:
    """A quarter of the memory of floats. They are a multiple of `Linear.amounts`, which a row's length cancels."""
    levels = np.minimum(32 * (1 + np.log(np.arange(1100).clip(1))), 255).round().astype(np.uint8)
    values = counts.values if counts.values.dtype == np.uint8 else np.empty(len(counts.values), np.uint8)
    for start in range(0, len(values), _ENTRIES_AT_ONCE):
        values[start : start + _ENTRIES_AT_ONCE] = levels.take(
            counts.values[start : start + _ENTRIES_AT_ONCE], mode="clip"
        )
    return counts._replace(values=values)


def class_blocks(class_count: int) -> list[Array]:
    """Classes are solved apart from each other, so the result does not depend on the number of threads."""
    blocks = min(max(threads(), -(-class_count // _WIDEST_BLOCK)), class_count)
    return np.array_split(np.arange(class_count), blocks)
