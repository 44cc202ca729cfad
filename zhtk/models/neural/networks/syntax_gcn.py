"""Implements `syntax-gcn`, the graph convolutional network of Lai et al."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import EmbeddingNet, Recurrent
from zhtk.models.neural.settings import SyntaxGcnSettings


class SyntaxGcnNet(EmbeddingNet):
    """Runs a BiLSTM, then one graph convolution over the dependency arcs, which gives each word logits.

    The row's logit for a class is a percentile of its words' logits.
    """

    layout = "parsed"

    def __init__(self, settings: SyntaxGcnSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.recurrent = Recurrent(self.dim, settings.hidden, layers=settings.layers)
        self.norm = nn.LayerNorm(self.recurrent.size)
        self.graph = nn.Linear(self.recurrent.size, class_count, bias=False)
        self.quantile = settings.percentile / 100

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        states = self.norm(self.recurrent(self.table(ids[..., :-1]), mask)).relu()
        positions = torch.arange(mask.shape[1], device=ids.device)
        # The last column is the position of each word's head. A head that was truncated away matches no position.
        arcs = (ids[..., -1, None] == positions) & mask[:, :, None] & mask[:, None, :]
        adjacent = (arcs | arcs.transpose(1, 2) | (positions[:, None] == positions)).float()
        inverse_sqrt_degrees = adjacent.sum(dim=-1).rsqrt()
        word_logits = (
            inverse_sqrt_degrees[:, :, None]
            * adjacent
            * inverse_sqrt_degrees[:, None, :]
            @ self.graph(self.dropout(states))
        ).float()
        ranks = ((mask.sum(dim=1) - 1) * self.quantile).long()
        ordered = word_logits.masked_fill(~mask[..., None], torch.inf).sort(dim=1).values
        return ordered[torch.arange(len(ids), device=ids.device), ranks]
