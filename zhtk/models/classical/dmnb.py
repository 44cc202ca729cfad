"""Implements `dmnb`, the discriminative multinomial naive Bayes of Su et al. (DMNBtext in Weka).

Plain naive Bayes adds 1 to a count for each row. This adds the model's current error on the row instead.
"""

from dataclasses import dataclass

import numpy as np

from zhtk.core.options import option
from zhtk.core.vectors import Vectors
from zhtk.features.ngrams.vectorizer import Weighting
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import WEIGHTING_HELP, LinearKind, VectorSettings


@dataclass
class DiscriminativeBayesSettings(VectorSettings):
    epochs: int | None = option(
        None, "passes over the rows: Weka makes 1; by default more on few rows", least=1, most=1000, tried=(1, 20)
    )
    shuffle: bool = option(True, "shuffle the rows. Weka does not, and so fails on a file that is sorted by class")
    weighting: Weighting = option("binary", WEIGHTING_HELP)


class DiscriminativeBayes(LinearKind):
    """Fits one naive Bayes model for each class against the rest, on which features a row has."""

    settings: DiscriminativeBayesSettings
    is_stochastic = True

    def model_input(self, vectors: Vectors) -> Vectors:
        return vectors.binary()

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        from zhtk.models.classical.dmnb_kernels import fit_class

        self.require_counts(vectors)
        rows = vectors.binary().sparse
        class_count = examples.class_count
        epochs = self.settings.epochs = self.settings.epochs or int(np.clip(50_000 // len(examples), 2, 20))
        random = np.random.default_rng(examples.seed)
        row_order = random.permutation if self.settings.shuffle else np.arange
        order = np.concatenate([row_order(len(examples)) for _ in range(epochs)])
        table, bias = np.zeros((class_count, vectors.size), np.float32), np.zeros(class_count, np.float32)
        # With two classes, the first one's log-odds is the whole model.
        for k in range(class_count if class_count > 2 else 1):
            bias[k] = fit_class(rows.indptr, rows.indices.view(np.uint32), examples.classes == k, order, table[k])
        self.state |= {"table": np.ascontiguousarray(table.T), "bias": bias}
