"""Trains `fasttext` with PyTorch, so that it can use a GPU. The result has the same form as on the CPU."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.core.arrays import Array
from zhtk.core.sparse import Sparse
from zhtk.features.encoders.batches import Sequences
from zhtk.models.base import Examples
from zhtk.models.neural.blocks import EmbeddingTable, Net
from zhtk.models.neural.settings import TrainerSettings
from zhtk.models.neural.trainer import Trainer
from zhtk.runtime.devices import GENERATOR_LOCK

# The learning rates of the two layers, as multiples of the `lr` parameter.
_OUTPUT_LR_SCALE = 0.05
_EMBEDDING_LR_SCALE = 3


class _BagOfNgrams(Net):
    """Averages a row's n-gram embeddings, and applies a linear layer."""

    def __init__(self, vocabulary_size: int, dim: int, dropout: float, prior: Array) -> None:
        super().__init__()
        self.register_buffer("prior", torch.from_numpy(prior))
        self.table = EmbeddingTable(vocabulary_size, dim, dropout)
        self.output = nn.Linear(dim, len(prior), bias=False)
        nn.init.normal_(self.output.weight, std=(16 / dim) ** 0.25)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.table(ids[..., 0]) / mask.sum(dim=1, keepdim=True)) + self.prior


def train_with_torch(
    counts: Sparse,
    vocabulary_size: int,
    prior: Array,
    examples: Examples,
    *,
    dim: int,
    epochs: int,
    lr: float,
    dropout: float,
) -> tuple[Array, Array]:
    """Train, and return the embeddings (n-grams × dim) and the output layer (classes × dim).

    `counts` is rows × n-grams. `prior` is a constant for each class, which is added to its logit.
    """
    batch_size = max(min(len(examples) // 100, 1024), 16)
    settings = TrainerSettings(lr=_OUTPUT_LR_SCALE * lr, epochs=epochs, batch=batch_size, balance=0, precision="fp32")
    rows = Sequences(counts.indptr, counts.indices[:, None] + 1, counts.lengths > 0)  # id 0 is padding
    with GENERATOR_LOCK:
        torch.manual_seed(examples.seed)
        net = _BagOfNgrams(vocabulary_size, dim, dropout, prior)
        Trainer(net, settings, examples, "fasttext", embedding_lr=_EMBEDDING_LR_SCALE * lr).fit(rows)
    return net.table.weight[1:].cpu().numpy(), net.output.weight.detach().cpu().numpy()
