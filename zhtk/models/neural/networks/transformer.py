"""Vaswani et al.'s encoder, trained from nothing."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    EmbeddingNet,
    SelfAttention,
)
from zhtk.models.neural.settings import TransformerSettings


class TransformerNet(EmbeddingNet):
    def __init__(self, settings: TransformerSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.encoder = SelfAttention(self.dim, settings.layers)
        self.output = nn.Linear(self.dim, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.encoder(self.table(ids), mask)))
