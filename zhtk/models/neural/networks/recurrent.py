"""Implements `textrnn`, `textrnn-att` and `rcnn`: bidirectional RNNs that differ in how they pool their states."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import Attention, EmbeddingNet, Recurrent, masked_max
from zhtk.models.neural.settings import RecurrentSettings


def _recurrent(settings: RecurrentSettings) -> Recurrent:
    return Recurrent(settings.dim, settings.hidden, settings.cell, settings.layers)


class TextRnnNet(EmbeddingNet):
    """Classifies a row by the final states of both directions."""

    def __init__(self, settings: RecurrentSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.recurrent = _recurrent(settings)
        self.output = nn.Linear(self.recurrent.size, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.recurrent.final(self.table(ids), mask)))


class TextRnnAttentionNet(EmbeddingNet):
    """Pools the states by attention, as in Zhou et al."""

    def __init__(self, settings: RecurrentSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.recurrent = _recurrent(settings)
        self.attention = Attention(self.recurrent.size)
        self.output = nn.Linear(self.recurrent.size, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        pooled, _ = self.attention(self.recurrent(self.table(ids), mask), mask)
        return self.output(self.dropout(pooled))


class RcnnNet(EmbeddingNet):
    """Projects each token with its left and right context, and takes the maximum over the row, as in Lai et al."""

    def __init__(self, settings: RecurrentSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.recurrent = _recurrent(settings)
        self.meaning = nn.Linear(self.dim + self.recurrent.size, settings.hidden)
        self.output = nn.Linear(settings.hidden, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        projected = self.meaning(torch.cat([tokens, self.recurrent(tokens, mask)], dim=-1))
        return self.output(self.dropout(masked_max(projected, mask).tanh()))
