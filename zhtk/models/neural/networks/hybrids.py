"""Parallel branches over one embedding, joined for the classifier. Only the papers' abstracts were available."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.core.errors import UsageError
from zhtk.models.neural.blocks import (
    Attention,
    Cnn,
    EmbeddingNet,
    Recurrent,
    SelfAttention,
)
from zhtk.models.neural.settings import CnnBiLstmSettings, ConcatSettings


class ConcatNet(EmbeddingNet):
    """After the concatenation-based model of arXiv 2010.14784."""

    def __init__(self, settings: ConcatSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        makers: dict[str, Any] = {
            "cnn": lambda: Cnn(self.dim, settings.filters),
            "lstm": lambda: Recurrent(self.dim, settings.hidden, directions=1),
            "bilstm": lambda: Recurrent(self.dim, settings.hidden),
        }
        names = [name.strip() for name in settings.branches.split(",")]
        if not makers.keys() >= set(names):
            raise UsageError(f"branches are any of {', '.join(makers)}, not '{settings.branches}'")
        branches = [makers[name]() for name in names]
        self.branches = nn.ModuleList(branches)
        size, hidden = sum(branch.size for branch in branches), settings.hidden
        self.output = nn.Sequential(nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, classes))

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        views = [(branch.final if isinstance(branch, Recurrent) else branch)(tokens, mask) for branch in self.branches]
        return self.output(self.dropout(torch.cat(views, dim=-1)))


class CnnBiLstmAttentionNet(EmbeddingNet):
    """After Tan and Chen's MCBAT."""

    def __init__(self, settings: CnnBiLstmSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.cnn = Cnn(self.dim, settings.filters)
        self.recurrent = Recurrent(self.dim, settings.hidden)
        self.attention = Attention(self.recurrent.size)
        self.encoder = SelfAttention(self.dim, 1) if settings.transformer else None
        self.output = nn.Linear(self.cnn.size + self.recurrent.size + self.dim * settings.transformer, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        views = [self.cnn(tokens, mask), self.attention(self.recurrent(tokens, mask), mask)[0]]
        views += [self.encoder(tokens, mask)] if self.encoder else []
        return self.output(self.dropout(torch.cat(views, dim=-1)))
