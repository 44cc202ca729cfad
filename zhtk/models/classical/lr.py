"""Implements `lr`: multinomial logistic regression."""

from dataclasses import dataclass

import numpy as np

from zhtk.core.options import option
from zhtk.core.sparse import Sparse
from zhtk.core.vectors import Vectors
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import BalancedSettings, LinearKind, fit_estimator


@dataclass
class LogisticRegressionSettings(BalancedSettings):
    C: float = option(10.0, "higher fits the training rows more closely", least=1e-6, most=1e6, tried=(1, 300))
    tolerance: float = option(0.005, "stop when the mean change of a row's probabilities is below this", least=1e-9)


class LogisticRegression(LinearKind):
    """Fits sparse vectors by dual coordinate ascent, and dense vectors with scikit-learn."""

    settings: LogisticRegressionSettings

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        class_weights = examples.class_weights(self.settings.balance)
        class_count = examples.class_count
        if not isinstance(vectors.data, Sparse):  # coordinate ascent is very slow on dense, correlated features
            from sklearn import linear_model

            estimator = linear_model.LogisticRegression(C=self.settings.C, max_iter=500)
            model = fit_estimator(estimator, vectors, examples, class_weights)
            self.store_estimator(model, class_count)
            return
        from zhtk.models.classical.linear_kernels import MAX_EPOCHS, softmax_epoch

        indptr, indices, values = vectors.data
        table, bias = np.zeros((vectors.size, class_count), np.float32), np.zeros(class_count, np.float32)
        duals = np.zeros((len(examples), class_count), np.float32)
        duals[np.arange(len(examples)), examples.classes] = 1
        random = np.random.default_rng(examples.seed)
        data = indptr, indices.view(np.uint32), values, examples.classes
        costs = self.settings.C * class_weights
        for _ in range(MAX_EPOCHS):
            order = random.permutation(len(examples))
            mean_change = softmax_epoch(*data, order, costs, duals, table, bias)
            if mean_change < self.settings.tolerance:
                break
        self.state |= {"table": table, "bias": bias}
