"""Implements `textcnn`, Kim's convolutional network."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import Cnn, EmbeddingNet
from zhtk.models.neural.settings import FilterSettings


class TextCnnNet(EmbeddingNet):
    """Convolves the embeddings, takes each filter's maximum over the row, and applies a linear layer."""

    def __init__(self, settings: FilterSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.cnn = Cnn(self.dim, settings.filters)
        self.output = nn.Linear(self.cnn.size, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.cnn(self.table(ids), mask)))
