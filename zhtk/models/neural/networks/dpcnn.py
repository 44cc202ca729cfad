"""Implements `dpcnn`, the deep pyramid CNN of Johnson and Zhang."""

from typing import Any

from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.blocks import Convolution, EmbeddingNet, as_image, mask_for_max, masked_max
from zhtk.models.neural.settings import DpcnnSettings


class _ResidualBlock(nn.Module):
    """Applies two convolutions, each after a ReLU, and adds the input."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.first, self.second = Convolution(size, size, 3), Convolution(size, size, 3)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        return states + self.second.convolve(self.first.convolve(states.relu(), mask).relu(), mask)


class DpcnnNet(EmbeddingNet):
    """Applies residual blocks, halves the length between them, and takes the maximum over the row."""

    def __init__(self, settings: DpcnnSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        self.region = Convolution(self.dim, settings.filters, 3)
        # The depth is fixed. Halving until the batch is short would make a row's prediction depend on its batch.
        self.pairs = nn.ModuleList(_ResidualBlock(settings.filters) for _ in range(1 + settings.blocks))
        self.output = nn.Linear(settings.filters, class_count)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        states = self.region.convolve(self.table(ids), mask)
        for depth, pair in enumerate(self.pairs):
            if depth:
                image = as_image(mask_for_max(states, mask))
                states = functional.max_pool2d(image, (1, 3), (1, 2), (0, 1))[:, :, 0].transpose(1, 2)
                mask = mask[:, ::2]
            states = pair(states, mask)
        return self.output(self.dropout(masked_max(states, mask)))
