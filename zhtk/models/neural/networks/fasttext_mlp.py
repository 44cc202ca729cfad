"""Implements `fasttext-mlp`, the network that Zhang et al. call FastText."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import EmbeddingNet
from zhtk.models.neural.settings import FastTextMlpSettings


class FastTextMlpNet(EmbeddingNet):
    """Concatenates the mean token, bigram and trigram embeddings, and applies one hidden layer."""

    layout = "trigrams"

    def __init__(self, settings: FastTextMlpSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.output = nn.Sequential(
            nn.Linear(3 * self.dim, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, class_count)
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        means = self.table(ids.transpose(1, 2)).flatten(1) / mask.sum(dim=1, keepdim=True)
        return self.output(self.dropout(means))
