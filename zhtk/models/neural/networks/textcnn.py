"""Kim's convolutional network."""

from collections.abc import Mapping
from typing import Any

from torch import Tensor, nn

from zhtk.models.neural.blocks import (
    Cnn,
    EmbeddingNet,
)


class TextCnn(EmbeddingNet):
    def build(self, settings: Mapping[str, Any], classes: int) -> None:
        self.cnn = Cnn(self.dim, settings["filters"])
        self.output = nn.Linear(self.cnn.size, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.cnn(self.table(ids), mask)))
