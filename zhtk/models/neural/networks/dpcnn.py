"""Johnson and Zhang's deep pyramid: pre-activated convolution pairs with shortcuts, at ever halved length."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.blocks import (
    Convolution,
    EmbeddingNet,
    as_picture,
    hiding,
    masked_max,
)
from zhtk.models.neural.settings import DpcnnSettings


class _Pair(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(size, size, 3), Convolution(size, size, 3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states + self.second.over(self.first.over(states.relu(), mask).relu(), mask)


class DpcnnNet(EmbeddingNet):
    def __init__(self, settings: DpcnnSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        self.region = Convolution(self.dim, settings.filters, 3)
        # A fixed number, since halving until the batch is short would make a row depend on its batch.
        self.pairs = nn.ModuleList(_Pair(settings.filters) for _ in range(1 + settings.blocks))
        self.output = nn.Linear(settings.filters, classes)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        states = self.region.over(self.table(ids), mask)
        for depth, pair in enumerate(self.pairs):
            if depth:
                picture = as_picture(hiding(states, mask))
                states = functional.max_pool2d(picture, (1, 3), (1, 2), (0, 1))[:, :, 0].transpose(1, 2)
                mask = mask[:, ::2]
            states = pair(states, mask)
        return self.output(self.dropout(masked_max(states, mask)))
