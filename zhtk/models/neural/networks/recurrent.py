"""Bidirectional recurrent networks, which differ in how they pool their states."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    Attention,
    EmbeddingNet,
    Recurrent,
    masked_max,
)
from zhtk.models.neural.settings import RecurrentSettings


def _recurrent(settings: RecurrentSettings) -> Recurrent:
    return Recurrent(settings.dim, settings.hidden, settings.cell, settings.layers)


class TextRnnNet(EmbeddingNet):
    """Both directions' final states."""

    def __init__(self, settings: RecurrentSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.recurrent = _recurrent(settings)
        self.output = nn.Linear(self.recurrent.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.recurrent.final(self.table(ids), mask)))


class TextRnnAttentionNet(EmbeddingNet):
    """Zhou et al.: attention over the states."""

    def __init__(self, settings: RecurrentSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.recurrent = _recurrent(settings)
        self.attention = Attention(self.recurrent.size)
        self.output = nn.Linear(self.recurrent.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        pooled, _ = self.attention(self.recurrent(self.table(ids), mask), mask)
        return self.output(self.dropout(pooled))


class RcnnNet(EmbeddingNet):
    """Lai et al.: each token beside its left and right context, projected, then the maximum over the row."""

    def __init__(self, settings: RecurrentSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.recurrent = _recurrent(settings)
        self.meaning = nn.Linear(self.dim + self.recurrent.size, settings.hidden)
        self.output = nn.Linear(settings.hidden, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        meanings = self.meaning(torch.cat([tokens, self.recurrent(tokens, mask)], dim=-1))
        return self.output(self.dropout(masked_max(meanings, mask).tanh()))
