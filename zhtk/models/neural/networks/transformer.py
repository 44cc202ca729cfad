"""Vaswani et al.'s encoder, trained from nothing."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    EmbeddingNet,
    SelfAttention,
)


class Transformer(EmbeddingNet):
    def build(self, settings: Mapping[str, Any], classes: int) -> None:
        self.encoder = SelfAttention(self.dim, settings["layers"])
        self.output = nn.Linear(self.dim, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.encoder(self.table(ids), mask)))
