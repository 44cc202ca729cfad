"""Implements `transformer`, the encoder of Vaswani et al., trained from scratch."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import EmbeddingNet, SelfAttention
from zhtk.models.neural.settings import TransformerSettings


class TransformerNet(EmbeddingNet):
    """Encodes the row with self-attention, averages over its positions, and applies a linear layer."""

    def __init__(self, settings: TransformerSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.encoder = SelfAttention(self.dim, settings.layers)
        self.output = nn.Linear(self.dim, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.encoder(self.table(ids), mask)))
