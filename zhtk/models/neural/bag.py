"""`fasttext` through the neural trainer, for GPUs. It gives the same two tables as the CPU's loop."""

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

_OUTPUT_PACE = 0.05  # of the learning rate, which is the embeddings'


class _Bag(Net):
    def __init__(self, features: int, dim: int, dropout: float, prior: Array) -> None:
        super().__init__()
        self.register_buffer("prior", torch.from_numpy(prior))
        self.table = EmbeddingTable(features, dim, dropout)
        self.output = nn.Linear(dim, len(prior), bias=False)
        nn.init.normal_(self.output.weight, std=(16 / dim) ** 0.25)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.table(ids[..., 0]) / mask.sum(dim=1, keepdim=True)) + self.prior


def train_bag(
    counts: Sparse, features: int, prior: Array, examples: Examples, *, dim: int, epochs: int, lr: float, dropout: float
) -> tuple[Array, Array]:
    """The embeddings, and the classes × dim output layer."""
    batch = max(min(len(examples) // 100, 1024), 16)
    training = TrainerSettings(_OUTPUT_PACE * lr, epochs=epochs, batch=batch, balance=0, precision="fp32")
    rows = Sequences(counts.indptr, counts.indices[:, None] + 1, counts.lengths > 0)
    with GENERATOR_LOCK:
        torch.manual_seed(examples.seed)
        net = _Bag(features, dim, dropout, prior)
        Trainer(net, training, examples, "fasttext", embedding_lr=3 * lr).fit(rows)
    return net.table.weight[1:].cpu().numpy(), net.output.weight.detach().cpu().numpy()
