"""Implements `vw`: Vowpal Wabbit's online linear learner, with each class against the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from zhtk.core.options import option
from zhtk.core.vectors import Vectors
from zhtk.models.base import Examples
from zhtk.models.classical.vector_kind import BalancedSettings, LinearKind
from zhtk.runtime.lazy import import_extra
from zhtk.runtime.notes import progress


@dataclass
class VowpalWabbitSettings(BalancedSettings):
    epochs: int | None = option(None, "passes over the rows: 3, or more on few rows", least=1, most=1000, tried=(1, 20))
    lr: float = option(0.5, "learning rate", least=1e-9, most=1000, tried=(0.05, 4))
    loss: Literal["logistic", "hinge", "squared"] = option("logistic", "logistic, hinge or squared")


class VowpalWabbit(LinearKind):
    """Trains with Vowpal Wabbit and copies its weights out, so that prediction does not need that library."""

    settings: VowpalWabbitSettings
    is_stochastic = True

    def fit_vectors(self, vectors: Vectors, examples: Examples) -> None:
        class_count = examples.class_count
        stride = 1 << (class_count - 1).bit_length()  # VW keeps a feature's classes side by side
        with TemporaryDirectory() as folder:
            path = Path(folder) / "weights.txt"
            with self.workspace(vectors, examples, "--readable_model", str(path)):
                pass
            weights_text = path.read_text(encoding="utf-8").partition("Checksum:")[2].split("\n", 2)[2]
        # After its header, the file has one line of `index:weight` for each weight.
        entries = np.array(weights_text.replace(":", " ").split(), np.float64).reshape(-1, 2)
        weights = np.zeros((vectors.size + 1, stride), np.float32)
        weights.flat[entries[:, 0].astype(np.int64)] = entries[:, 1]
        self.store_weights(weights[:-1, :class_count], weights[-1, :class_count], np.arange(class_count), class_count)

    @contextmanager
    def workspace(self, vectors: Vectors, examples: Examples, *extra_arguments: str) -> Iterator[Any]:
        """Train a Vowpal Wabbit workspace and yield it. It writes any output files when the `with` block ends."""
        settings = self.settings
        epochs = settings.epochs = settings.epochs or int(np.clip(30_000 // len(examples), 3, 20))
        bits = (vectors.size + 1).bit_length() + (examples.class_count - 1).bit_length()
        arguments = f"--oaa {examples.class_count} -b {bits} -l {settings.lr} --loss_function {settings.loss}"
        flags = "--noconstant --quiet --predict_only_model"
        learner = import_extra("vowpalwabbit", "vw").Workspace(
            arg_list=[*arguments.split(), *flags.split(), *extra_arguments]
        )
        weights = examples.class_weights(self.settings.balance)
        lines = [
            f"{k + 1} {weights[k]:.4g} {line}" for k, line in zip(examples.classes, as_lines(vectors), strict=True)
        ]
        random = np.random.default_rng(examples.seed)
        try:
            for epoch in range(epochs):
                progress("fitting", epoch, epochs)
                for row in random.permutation(len(lines)).tolist():
                    learner.learn(lines[row])
            yield learner
        finally:
            learner.finish()


def as_lines(vectors: Vectors) -> list[str]:
    """Return each vector as a line of Vowpal Wabbit's input format, without a label.

    VW uses a numeric feature name as the index of its weight, so no two features collide. The last feature is the
    bias.
    """
    indptr, indices, values = vectors.sparse
    entries = list(map("{}:{:.5g}".format, indices.tolist(), values.tolist()))
    return [f"| {' '.join(entries[start:end])} {vectors.size}" for start, end in pairwise(indptr.tolist())]
