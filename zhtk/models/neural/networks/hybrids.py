"""Implements `concat` and `cnn-bilstm-att`, which run several branches on one embedding and join their outputs.

Both networks are based only on their papers' abstracts, as the full papers were not available.
"""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.core.errors import UsageError
from zhtk.models.neural.blocks import Attention, Cnn, EmbeddingNet, Recurrent, SelfAttention
from zhtk.models.neural.settings import CnnBiLstmSettings, ConcatSettings


class ConcatNet(EmbeddingNet):
    """Joins any of a CNN, an LSTM and a BiLSTM, and applies one hidden layer. It follows arXiv 2010.14784."""

    def __init__(self, settings: ConcatSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        branch_factories: dict[str, Any] = {
            "cnn": lambda: Cnn(self.dim, settings.filters),
            "lstm": lambda: Recurrent(self.dim, settings.hidden, directions=1),
            "bilstm": lambda: Recurrent(self.dim, settings.hidden),
        }
        names = [name.strip() for name in settings.branches.split(",")]
        if not branch_factories.keys() >= set(names):
            raise UsageError(f"branches are any of {', '.join(branch_factories)}, not '{settings.branches}'")
        branches = [branch_factories[name]() for name in names]
        self.branches = nn.ModuleList(branches)
        size = sum(branch.size for branch in branches)
        hidden = settings.hidden
        self.output = nn.Sequential(nn.Linear(size, hidden), nn.ReLU(), nn.Linear(hidden, class_count))

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        outputs = [
            branch.final(tokens, mask) if isinstance(branch, Recurrent) else branch(tokens, mask)
            for branch in self.branches
        ]
        return self.output(self.dropout(torch.cat(outputs, dim=-1)))


class CnnBiLstmAttentionNet(EmbeddingNet):
    """Joins a CNN, a BiLSTM with attention, and optionally a Transformer. It follows Tan and Chen's MCBAT."""

    def __init__(self, settings: CnnBiLstmSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.cnn = Cnn(self.dim, settings.filters)
        self.recurrent = Recurrent(self.dim, settings.hidden)
        self.attention = Attention(self.recurrent.size)
        self.encoder = SelfAttention(self.dim, 1) if settings.transformer else None
        size = self.cnn.size + self.recurrent.size
        if settings.transformer:
            size += self.dim
        self.output = nn.Linear(size, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.table(ids)
        outputs = [self.cnn(tokens, mask), self.attention(self.recurrent(tokens, mask), mask)[0]]
        if self.encoder:
            outputs.append(self.encoder(tokens, mask))
        return self.output(self.dropout(torch.cat(outputs, dim=-1)))
