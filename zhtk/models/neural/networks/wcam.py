"""After Qiao et al.'s word-character attention model: attention to a word draws attention to its characters."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    Attention,
    Convolution,
    EmbeddingNet,
    Recurrent,
)
from zhtk.models.neural.settings import HiddenSettings


class WcamNet(EmbeddingNet):
    layout = "characters"

    def __init__(self, settings: HiddenSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.words = Recurrent(self.dim, settings.hidden, "gru")
        self.characters = Convolution(self.dim, self.words.size, 3)
        self.word_attention, self.character_attention = Attention(self.words.size), Attention(self.words.size)
        self.output = nn.Linear(2 * self.words.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        word_of, counts = ids[..., -1], ids[..., -1].amax(dim=1, keepdim=True) + 1
        word_mask = torch.arange(int(counts.max()), device=ids.device) < counts
        # Through floats, which hold every id exactly: before macOS 15, MPS cannot do this with int64.
        word_ids = torch.zeros_like(word_mask, dtype=torch.float32)
        word_ids = word_ids.scatter_reduce(1, word_of, ids[..., 0].float(), "amax").long()
        by_words, weights = self.word_attention(self.words(self.table(word_ids[..., None]), word_mask), word_mask)
        characters = self.characters.over(self.table(ids[..., 1:-1]), mask).relu()
        by_characters, _ = self.character_attention(characters, mask, (weights.gather(1, word_of) + 1e-8).log())
        return self.output(self.dropout(torch.cat([by_words, by_characters], dim=-1)))
