"""Implements `wcam`, which follows the word-character attention model of Qiao et al."""

from typing import Any

import torch
from torch import Tensor, nn

from zhtk.models.neural.blocks import Attention, Convolution, EmbeddingNet, Recurrent
from zhtk.models.neural.settings import HiddenSettings


class WcamNet(EmbeddingNet):
    """Pools a GRU over words and a CNN over characters, each by attention.

    If a word gets more attention, its characters get more attention too.
    """

    layout = "characters"

    def __init__(self, settings: HiddenSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.words = Recurrent(self.dim, settings.hidden, "gru")
        self.characters = Convolution(self.dim, self.words.size, 3)
        self.word_attention, self.character_attention = Attention(self.words.size), Attention(self.words.size)
        self.output = nn.Linear(2 * self.words.size, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        # A position is a character. Column 0 is the id of its word, and the last column is that word's position.
        word_positions = ids[..., -1]
        word_counts = word_positions.amax(dim=1, keepdim=True) + 1
        word_mask = torch.arange(int(word_counts.max()), device=ids.device) < word_counts
        # Collect one id for each word. Floats represent every id exactly, and MPS cannot scatter int64 before macOS 15.
        word_ids = torch.zeros_like(word_mask, dtype=torch.float32)
        word_ids = word_ids.scatter_reduce(1, word_positions, ids[..., 0].float(), "amax").long()
        by_words, word_weights = self.word_attention(self.words(self.table(word_ids[..., None]), word_mask), word_mask)
        characters = self.characters.convolve(self.table(ids[..., 1:-1]), mask).relu()
        by_characters, _ = self.character_attention(
            characters, mask, (word_weights.gather(1, word_positions) + 1e-8).log()
        )
        return self.output(self.dropout(torch.cat([by_words, by_characters], dim=-1)))
