"""Bidirectional recurrent networks, which differ in how they pool their states."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    Attention,
    EmbeddingNet,
    Recurrent,
    masked_max,
)


def _recurrent(settings: Mapping[str, Any]) -> Recurrent:
    return Recurrent(settings["dim"], settings["hidden"], settings["cell"], settings["layers"])


class TextRnn(EmbeddingNet):
    """Both directions' final states."""

    def build(self, settings: Mapping[str, Any], classes: int) -> None:
        self.recurrent = _recurrent(settings)
        self.output = nn.Linear(self.recurrent.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.recurrent.final(self.table(ids), mask)))


class TextRnnAttention(EmbeddingNet):
    """Zhou et al.: attention over the states."""

    def build(self, settings: Mapping[str, Any], classes: int) -> None:
        self.recurrent = _recurrent(settings)
        self.attention = Attention(self.recurrent.size)
        self.output = nn.Linear(self.recurrent.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        pooled, _ = self.attention(self.recurrent(self.table(ids), mask), mask)
        return self.output(self.dropout(pooled))


class Rcnn(EmbeddingNet):
    """Lai et al.: each token beside its left and right context, projected, then the maximum over the row."""

    def build(self, settings: Mapping[str, Any], classes: int) -> None:
        self.recurrent = _recurrent(settings)
        self.meaning = nn.Linear(self.dim + self.recurrent.size, settings["hidden"])
        self.output = nn.Linear(settings["hidden"], classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        meanings = self.meaning(torch.cat([tokens, self.recurrent(tokens, mask)], dim=-1))
        return self.output(self.dropout(masked_max(meanings, mask).tanh()))
