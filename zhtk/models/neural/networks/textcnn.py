"""Kim's convolutional network."""

from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    Cnn,
    EmbeddingNet,
)
from zhtk.models.neural.settings import FilterSettings


class TextCnnNet(EmbeddingNet):
    def __init__(self, settings: FilterSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.cnn = Cnn(self.dim, settings.filters)
        self.output = nn.Linear(self.cnn.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.cnn(self.table(ids), mask)))
