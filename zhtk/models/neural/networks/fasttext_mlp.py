"""What Zhang et al. call FastText: mean token, bigram and trigram embeddings side by side, then a hidden layer."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    EmbeddingNet,
)
from zhtk.models.neural.settings import FastTextMlpSettings


class FastTextMlpNet(EmbeddingNet):
    layout = "trigrams"

    def __init__(self, settings: FastTextMlpSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.output = nn.Sequential(
            nn.Linear(3 * self.dim, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, classes)
        )

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        means = self.table(ids.transpose(1, 2)).flatten(1) / mask.sum(dim=1, keepdim=True)
        return self.output(self.dropout(means))
