"""Lai et al.'s graph convolution over dependency arcs, on BiLSTM states, with percentile pooling."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    EmbeddingNet,
    Recurrent,
)
from zhtk.models.neural.settings import SyntaxGcnSettings


class SyntaxGcnNet(EmbeddingNet):
    layout = "parsed"

    def __init__(self, settings: SyntaxGcnSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.recurrent = Recurrent(self.dim, settings.hidden, layers=settings.layers)
        self.norm = nn.LayerNorm(self.recurrent.size)
        self.graph = nn.Linear(self.recurrent.size, classes, bias=False)
        self.share = settings.percentile / 100

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        states = self.norm(self.recurrent(self.table(ids[..., :-1]), mask)).relu()
        places = torch.arange(mask.shape[1], device=ids.device)
        # An arc to a word that was cut off matches no place.
        arcs = (ids[..., -1, None] == places) & mask[:, :, None] & mask[:, None, :]
        adjacent = (arcs | arcs.transpose(1, 2) | (places[:, None] == places)).float()
        scale = adjacent.sum(dim=-1).rsqrt()
        scores = (scale[:, :, None] * adjacent * scale[:, None, :] @ self.graph(self.dropout(states))).float()
        ranks = ((mask.sum(dim=1) - 1) * self.share).long()
        ordered = scores.masked_fill(~mask[..., None], torch.inf).sort(dim=1).values
        return ordered[torch.arange(len(ids), device=ids.device), ranks]
