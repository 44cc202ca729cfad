"""Support vector machines: linear by default, with kernels through scikit-learn."""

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
from zhtk.models.base import Examples, Terms
from zhtk.models.classical.linear import class_blocks
from zhtk.models.classical.vector_kind import (
    ABSENT,
    BalancedSettings,
    LinearKind,
    fitted,
)
from zhtk.runtime.parallel import thread_map

_KERNEL_NUMBERS = 1 << 23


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
        "linear", "all but linear take time quadratic in the rows"
    )
    gamma: float | None = option(None, "the kernel's scale; by default from the vectors' spread", least=1e-12)
    degree: int = option(2, "of the poly kernel", least=1, most=9)
    tolerance: float = option(0.03, "stop when the mean gradient is below this", least=1e-9)


class Svm(LinearKind):
    settings: SvmSettings

    def rough_seconds(self, examples: Examples) -> float:
        return 0 if self.settings.kernel == "linear" else 2.5e-7 * len(examples) ** 2

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        settings, weights = self.settings, examples.class_weights(self.settings.balance)
        cost = settings.C = settings.C or (1.0 if settings.kernel == "linear" else 10.0)
        # Margins this much larger have about the right softmax.
        scale = 1.2 + np.log(examples.class_count)
        if settings.kernel != "linear":
            self._fit_kernel(vectors, examples, weights)
        elif isinstance(vectors.data, Sparse):
            table, bias = self._descend(vectors.data, vectors.size, examples, cost * weights)
            self.keep(table, bias, np.arange(examples.class_count), examples.class_count, scale)
        else:  # coordinate steps crawl on dense, correlated features
            from sklearn.svm import LinearSVC

            model = fitted(lambda: LinearSVC(C=settings.C, dual=False), vectors, examples, weights)
            self.keep_estimator(model, examples.class_count, scale)

    def _descend(self, rows: Sparse, size: int, examples: Examples, costs: Array) -> tuple[Array, Array]:
        from zhtk.models.classical.linear_kernels import MOST_EPOCHS, descend_svm

        table, bias = np.empty((size, len(costs)), np.float32), np.zeros(len(costs), np.float32)
        data = rows.indptr, rows.indices.view(np.uint32), np.ones(len(examples), np.float32), examples.classes
        slacks = 0.5 / costs

        # One class at a time: its weights stay in the processor's cache, and it stops when it alone has converged.
        def solve(block: Array) -> None:
            for k in block.tolist():
                random = np.random.default_rng(examples.seed)
                column = np.zeros((size, 1), np.float32)
                duals, curvatures = np.zeros((2, len(examples), 1), np.float32)
                state: Any = rows.values, None, slacks, duals, curvatures, column, bias
                for epoch in range(MOST_EPOCHS):
                    # Rows outside the margin seldom return, so two passes in three leave them out.
                    order = random.permutation(np.flatnonzero(duals) if epoch % 3 else len(examples))
                    if descend_svm(*data, None, k, order, *state) < self.settings.tolerance and epoch % 3 == 0:
                        break
                table[:, k] = column[:, 0]

        thread_map(solve, class_blocks(len(costs)))
        return table, bias

    def _fit_kernel(self, vectors: Vectors, examples: Examples, weights: Array) -> None:
        from sklearn.svm import SVC

        settings, values, cells = self.settings, vectors.sparse.values.astype(np.float64), len(vectors) * vectors.size
        spread = (values**2).sum() / cells - (values.sum() / cells) ** 2
        settings.gamma = settings.gamma or float(1 / (vectors.size * spread or 1))
        chosen = {"C": settings.C, "kernel": settings.kernel, "gamma": settings.gamma, "degree": settings.degree}
        model = fitted(lambda: SVC(**chosen, coef0=self._offset, cache_size=1000), vectors, examples, weights)
        duals = model.dual_coef_.toarray() if hasattr(model.dual_coef_, "toarray") else model.dual_coef_
        sign = -1 if len(model.classes_) == 2 else 1  # scikit-learn turns a lone pair round
        self.state |= vectors.take(model.support_).to_state("support")
        self.state |= {
            "duals": sign * duals,
            "intercepts": sign * model.intercept_,
            "starts": offsets(model.n_support_),
        }
        self.state["present"] = np.isin(np.arange(examples.class_count), model.classes_)

    @property
    def _offset(self) -> float:
        return 1.0 if self.settings.kernel == "poly" else 0.0

    def check_weights(self, state: State, size: int, class_count: int) -> None:
        if self.settings.kernel == "linear":
            super().check_weights(state, size, class_count)
            return
        present = int(state.array("present", "b", class_count).sum())
        require(present > 1 and self.settings.gamma, "its kernel is incomplete")
        support = state.matrix("support", None, size, may_be_dense=True)
        state.bounds("starts", present, support)
        state.numbers("duals", present - 1, support)
        state.numbers("intercepts", present * (present - 1) // 2)

    def terms(self, rows: Rows) -> Terms | None:
        return super().terms(rows) if self.settings.kernel == "linear" else None

    def score_vectors(self, vectors: Vectors) -> Array:
        if self.settings.kernel == "linear":
            return super().score_vectors(vectors)
        support = Vectors.from_state(self.state, "support", vectors.size)
        step = max(_KERNEL_NUMBERS // max(len(support), len(self.state["present"]) ** 2), 1)
        parts = np.array_split(np.arange(len(vectors)), len(vectors) // step + 1)
        return np.concatenate([self._vote(vectors.take(part).matrix, support.matrix) for part in parts if len(part)])

    def _vote(self, queries: Any, support: Any) -> Array:
        """One against one: each class's wins, with the margins to break ties."""
        from sklearn.metrics.pairwise import pairwise_kernels

        chosen = {"gamma": self.settings.gamma, "degree": self.settings.degree, "coef0": self._offset}
        kernel = pairwise_kernels(queries, support, self.settings.kernel, filter_params=True, **chosen)
        starts, duals, present = self.state["starts"], self.state["duals"], self.state["present"]
        shares = [kernel[:, start:end] @ duals[:, start:end].T for start, end in pairwise(starts)]
        wins, margins = np.zeros((2, len(kernel), len(shares)))
        for (one, other), intercept in zip(combinations(range(len(shares)), 2), self.state["intercepts"], strict=True):
            margin = shares[one][:, other - 1] + shares[other][:, one] + intercept
            wins[:, one] += margin > 0
            wins[:, other] += margin <= 0
            margins[:, one] += margin
            margins[:, other] -= margin
        # The winner by votes stays on top; the margins, which say more about doubt, set the rest.
        best = (wins + margins / (3 * (np.abs(margins) + 1))).argmax(axis=1)
        soft = 4 * margins / len(shares)
        soft[np.arange(len(best)), best] = soft.max(axis=1) + 1e-3
        scores = np.full((len(kernel), len(present)), ABSENT)
        scores[:, present] = soft
        return scores
