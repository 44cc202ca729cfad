"""Implements `svm`: a support vector machine. It is linear by default, and uses scikit-learn for other kernels."""

from dataclasses import dataclass
from itertools import combinations, pairwise
from typing import Any, Literal

import numpy as np

from zhtk.core.arrays import Array, offsets
from zhtk.core.options import option
from zhtk.core.rows import Rows
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.io.model_file.state import State, require
from zhtk.models.base import Examples, LinearTerms
from zhtk.models.classical.linear import class_blocks
from zhtk.models.classical.vector_kind import (
    ABSENT_LOGIT,
    BalancedSettings,
    LinearKind,
    fit_estimator,
)
from zhtk.runtime.parallel import thread_map

_KERNEL_VALUES_AT_ONCE = 1 << 23  # limits the memory that prediction with a kernel takes


@dataclass
class SvmSettings(BalancedSettings):
    C: float | None = option(
        None,
        "higher fits the training rows more closely: 1, or 10 with a kernel",
        least=1e-6,
        most=1e6,
        tried=(0.1, 10),
    )
    kernel: Literal["linear", "rbf", "poly", "sigmoid"] = option(
        "linear", "with any kernel but linear, time grows with the square of the number of rows"
    )
    gamma: float | None = option(None, "the kernel's scale; by default from the vectors' spread", least=1e-12)
    degree: int = option(2, "degree of the poly kernel", least=1, most=9)
    tolerance: float = option(0.03, "stop when the mean gradient is below this", least=1e-9)


class Svm(LinearKind):
    """Fits each class against the rest if the kernel is linear, and otherwise each pair of classes."""

    settings: SvmSettings

    def estimated_fit_seconds(self, examples: Examples) -> float:
        return 0 if self.settings.kernel == "linear" else 2.5e-7 * len(examples) ** 2

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        settings = self.settings
        class_weights = examples.class_weights(self.settings.balance)
        cost = settings.C = settings.C or (1.0 if settings.kernel == "linear" else 10.0)
        # This factor turns margins into logits whose softmax is about the right probability.
        scale = 1.2 + np.log(examples.class_count)
        if settings.kernel != "linear":
            self._fit_kernel(vectors, examples, class_weights)
        elif isinstance(vectors.data, Sparse):
            table, bias = self._fit_sparse(vectors.data, vectors.size, examples, cost * class_weights)
            self.store_weights(table, bias, np.arange(examples.class_count), examples.class_count, scale)
        else:  # coordinate descent is very slow on dense, correlated features
            from sklearn.svm import LinearSVC

            model = fit_estimator(LinearSVC(C=settings.C, dual=False), vectors, examples, class_weights)
            self.store_estimator(model, examples.class_count, scale)

    def _fit_sparse(self, rows: Sparse, feature_count: int, examples: Examples, costs: Array) -> tuple[Array, Array]:
        """Fit a linear SVM on sparse rows, and return its table (features × classes) and bias.

        `costs` holds for each class the C of its rows.
        """
        from zhtk.models.classical.linear_kernels import MAX_EPOCHS, svm_epoch

        table, bias = np.empty((feature_count, len(costs)), np.float32), np.zeros(len(costs), np.float32)
        data = rows.indptr, rows.indices.view(np.uint32), np.ones(len(examples), np.float32), examples.classes
        ridges = 0.5 / costs

        # One class at a time: its weights stay in the processor's cache, and it stops when it alone has converged.
        def fit_block(block: Array) -> None:
            for k in block.tolist():
                random = np.random.default_rng(examples.seed)
                column = np.zeros((feature_count, 1), np.float32)
                duals, curvatures = np.zeros((2, len(examples), 1), np.float32)
                solver_arrays: Any = rows.values, None, ridges, duals, curvatures, column, bias
                for epoch in range(MAX_EPOCHS):
                    # Rows outside the margin seldom return, so two epochs in three visit only the support vectors.
                    is_full_epoch = epoch % 3 == 0
                    order = random.permutation(len(examples) if is_full_epoch else np.flatnonzero(duals))
                    mean_gradient = svm_epoch(*data, None, k, order, *solver_arrays)
                    if is_full_epoch and mean_gradient < self.settings.tolerance:
                        break
                table[:, k] = column[:, 0]

        thread_map(fit_block, class_blocks(len(costs)))
        return table, bias

    def _fit_kernel(self, vectors: Vectors, examples: Examples, class_weights: Array) -> None:
        """Fit scikit-learn's SVC, and put its support vectors and coefficients in the state."""
        from sklearn.svm import SVC

        settings = self.settings
        # The default gamma is scikit-learn's "scale": 1 / (features × the variance of the whole matrix).
        values = vectors.sparse.values.astype(np.float64)
        cells = len(vectors) * vectors.size
        variance = (values**2).sum() / cells - (values.sum() / cells) ** 2
        settings.gamma = settings.gamma or float(1 / (vectors.size * variance or 1))
        parameters = {"C": settings.C, "kernel": settings.kernel, "gamma": settings.gamma, "degree": settings.degree}
        model = fit_estimator(SVC(**parameters, coef0=self._coef0, cache_size=1000), vectors, examples, class_weights)
        duals = model.dual_coef_.toarray() if hasattr(model.dual_coef_, "toarray") else model.dual_coef_
        sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn flips the signs when there are two classes
        self.state |= vectors.take(model.support_).to_state("support")
        self.state |= {
            "duals": sign * duals,
            "intercepts": sign * model.intercept_,
            "starts": offsets(model.n_support_),
        }
        self.state["present"] = np.isin(np.arange(examples.class_count), model.classes_)

    @property
    def _coef0(self) -> float:
        return 1.0 if self.settings.kernel == "poly" else 0.0

    def check_weights(self, state: State, feature_count: int, class_count: int) -> None:
        if self.settings.kernel == "linear":
            super().check_weights(state, feature_count, class_count)
            return
        present = int(state.array("present", "b", class_count).sum())
        require(present > 1 and self.settings.gamma, "its kernel is incomplete")
        support = state.matrix("support", None, feature_count, may_be_dense=True)
        state.bounds("starts", present, support)
        state.numbers("duals", present - 1, support)
        state.numbers("intercepts", present * (present - 1) // 2)

    def linear_terms(self, rows: Rows) -> LinearTerms | None:
        return super().linear_terms(rows) if self.settings.kernel == "linear" else None

    def score_vectors(self, vectors: Vectors) -> Array:
        if self.settings.kernel == "linear":
            return super().score_vectors(vectors)
        support = Vectors.from_state(self.state, "support", vectors.size)
        rows_at_once = max(_KERNEL_VALUES_AT_ONCE // max(len(support), len(self.state["present"]) ** 2), 1)
        batches = np.array_split(np.arange(len(vectors)), len(vectors) // rows_at_once + 1)
        return np.concatenate(
            [self._vote(vectors.take(batch).matrix, support.matrix) for batch in batches if len(batch)]
        )

    def _vote(self, queries: Any, support: Any) -> Array:
        """Return the logits of `queries` (rows × classes), from one vote for each pair of classes.

        The class with the most votes wins, and the summed margins break ties.
        """
        from sklearn.metrics.pairwise import pairwise_kernels

        parameters = {"gamma": self.settings.gamma, "degree": self.settings.degree, "coef0": self._coef0}
        kernel = pairwise_kernels(queries, support, self.settings.kernel, filter_params=True, **parameters)
        starts, duals, present = self.state["starts"], self.state["duals"], self.state["present"]
        class_sums = [kernel[:, start:end] @ duals[:, start:end].T for start, end in pairwise(starts)]
        wins, margins = np.zeros((2, len(kernel), len(class_sums)))
        for (one, other), intercept in zip(
            combinations(range(len(class_sums)), 2), self.state["intercepts"], strict=True
        ):
            margin = class_sums[one][:, other - 1] + class_sums[other][:, one] + intercept
            wins[:, one] += margin > 0
            wins[:, other] += margin <= 0
            margins[:, one] += margin
            margins[:, other] -= margin
        # The logits come from the margins, which show doubt better than votes. The winner by votes is put on top.
        best = (wins + margins / (3 * (np.abs(margins) + 1))).argmax(axis=1)
        logits = 4 * margins / len(class_sums)
        logits[np.arange(len(best)), best] = logits.max(axis=1) + 1e-3
        scores = np.full((len(kernel), len(present)), ABSENT_LOGIT)
        scores[:, present] = logits
        return scores
