"""The layers that the networks share. States are rows × length × size, and each layer honours the mask."""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.settings import (
    EmbeddingSettings,
)

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}
_FAR_BELOW = -1e4


class EmbeddingTable(nn.Module):
    """Embeddings that learn by Adagrad, with one rate for each row. A step touches only the rows that it used.

    Row 0 is nothing, and stays zero.
    """

    weight: Tensor
    squares: Tensor

    def __init__(self, count: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(count + 1, dim))
        self.register_buffer("squares", torch.zeros(count + 1))
        self.dropout = dropout
        self._used: list[tuple[Tensor, Tensor]] = []

    def forward(self, ids: Tensor) -> Tensor:
        """The sum of the embeddings along the last axis."""
        if self.training:
            ids = ids * (torch.rand(ids.shape, device=ids.device) >= self.dropout)
        bags = ids.reshape(-1, ids.shape[-1])
        sums = functional.embedding_bag(bags, self.weight, mode="sum")
        if self.training:
            self._used.append((bags, sums.requires_grad_()))
            sums = sums / (1 - self.dropout)
        return sums.view(*ids.shape[:-1], -1)

    @torch.no_grad()
    def learn(self, rate: float, scale: float) -> None:
        """`scale` is the factor that the gradients carry. A rate of 0 just forgets them."""
        used, self._used = self._used, []
        if not rate:
            return
        for bags, sums in used:
            assert sums.grad is not None
            bag, slot = bags.nonzero(as_tuple=True)
            ids = bags[bag, slot]
            self.squares.index_add_(0, ids, (sums.grad / scale).square().mean(dim=1)[bag])
            steps = -rate / scale * (self.squares[ids] + 1e-12).rsqrt()
            self.weight.index_add_(0, ids, sums.grad.index_select(0, bag).mul_(steps[:, None]))


class Net(nn.Module):
    """From a batch's numbers and mask to class scores."""

    def pace(self, name: str) -> float:
        """A weight's share of the learning rate."""
        return 1.0

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        """One for each row, from its class or its soft labels."""
        return functional.cross_entropy(scores, truth, reduction="none")


class EmbeddingNet(Net):
    layout: ClassVar[str] = "tokens"  # which columns `encode` gives it

    def __init__(self, settings: EmbeddingSettings, features: int, classes: int) -> None:
        super().__init__()
        self.dim: int = settings.dim
        self.table = EmbeddingTable(features, self.dim, settings.token_dropout)
        self.dropout = nn.Dropout(settings.dropout)


class Convolution(nn.Linear):
    """A convolution that keeps the length, as one matrix product. Positions outside the row count as zero."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__(width * inputs, outputs)
        self.width = width

    def over(self, states: Tensor, mask: Tensor, stride: int = 1) -> Tensor:
        before, length = (self.width - 1) // 2, states.shape[1]
        padded = functional.pad(lowered(states) * mask[..., None], (0, 0, before, self.width - 1 - before))
        return self.forward(torch.cat([padded[:, at : at + length : stride] for at in range(self.width)], dim=-1))


class Cnn(nn.Module):
    """Kim's layer: filters of widths 2, 3 and 4, each with its maximum over the row."""

    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.widths = nn.ModuleList(Convolution(inputs, filters, width) for width in (2, 3, 4))
        self.size = 3 * filters

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        layers: Any = self.widths
        return torch.cat([masked_max(layer.over(states, mask), mask) for layer in layers], dim=-1).relu()


class Recurrent(nn.Module):
    """The backward direction reads each row reversed, so it never sees padding. Packing would be far slower."""

    def __init__(self, inputs: int, hidden: int, cell: str = "lstm", layers: int = 1, directions: int = 2) -> None:
        super().__init__()
        self.hidden, self.size = hidden, directions * hidden
        self.layers = nn.ModuleList(
            nn.ModuleList(
                _CELLS[cell](self.size if layer else inputs, hidden, batch_first=True) for _ in range(directions)
            )
            for layer in range(layers)
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        rows, places = (
            torch.arange(len(mask), device=mask.device)[:, None],
            torch.arange(mask.shape[1], device=mask.device),
        )
        mirror = (rows * len(places) + torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - places, places)).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, mirror).view(values.shape)

        layers: Any = self.layers
        for forward, *backward in layers:
            outputs = [_run_cell(forward, states), *(reverse(_run_cell(cell, reverse(states))) for cell in backward)]
            states = torch.cat(outputs, dim=-1)
        return states

    def final(self, states: Tensor, mask: Tensor) -> Tensor:
        """Each direction's state once it has read the whole row."""
        outputs = self.forward(states, mask)
        last = outputs[torch.arange(len(mask), device=mask.device), mask.sum(dim=1) - 1]
        return torch.cat([last[:, : self.hidden], outputs[:, 0, self.hidden :]], dim=-1)


def _run_cell(cell: nn.Module, states: Tensor) -> Any:
    if not states.is_cuda:
        return cell(lowered(states))[0]
    # Under any autocast cuDNN computes in fp16, whose small gradients vanish, since bf16 training scales no loss.
    with torch.autocast("cuda", enabled=False):
        return cell(states.float())[0]


class Attention(nn.Module):
    """Additive attention that pools a row into one vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.relevance = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1, bias=False))

    def forward(self, states: Tensor, mask: Tensor, prior: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        """The pooled vector, and each position's weight."""
        weights = (self.relevance(states)[..., 0].float() + prior).masked_fill(~mask, _FAR_BELOW).softmax(dim=1)
        return (states * weights[..., None].to(states.dtype)).sum(dim=1), weights


class _EncoderLayer(nn.Module):
    """Written out because PyTorch's fused attention takes most of a step on short rows on a CPU."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.heads = next(count for count in (4, 5, 3, 2, 1) if size % count == 0)
        self.project, self.merge = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.feed = nn.Sequential(nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size))
        self.first_norm, self.second_norm = nn.LayerNorm(size), nn.LayerNorm(size)

    def forward(self, states: Tensor, mask: Tensor) -> Any:
        queries, keys, values = self.project(states).view(*mask.shape, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        relevance = (queries @ keys.transpose(2, 3)).float() / math.sqrt(keys.shape[-1])
        weights = (relevance + ~mask[:, None, None] * _FAR_BELOW).softmax(dim=-1)
        states = self.first_norm(states + self.merge((weights @ values).transpose(1, 2).flatten(2)))
        return self.second_norm(states + self.feed(states))


class SelfAttention(nn.Module):
    """Sinusoid positions, post-norm encoder layers, and the mean over the row."""

    def __init__(self, size: int, layers: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_EncoderLayer(size) for _ in range(layers))

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        length, size = states.shape[1:]
        axis = torch.arange(size, device=states.device)
        angles = torch.arange(length, device=states.device)[:, None] * 10_000 ** (-(axis - axis % 2) / size)
        states = states + 0.3 * torch.sin(angles + axis % 2 * math.pi / 2)
        for layer in self.layers:
            states = layer(states, mask)
        return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def lowered(states: Tensor) -> Tensor:
    """In the mixed-precision type already, so that what is copied about is half the size."""
    kind = states.device.type
    return states.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else states


def hiding(states: Tensor, mask: Tensor) -> Tensor:
    """With padding too low to win any maximum."""
    return states + (~mask[..., None] * _FAR_BELOW).to(states.dtype)


def as_picture(states: Tensor) -> Tensor:
    """One pixel high, for pooling. With channels last it has a far quicker kernel, whose gradient MPS may misread."""
    picture = states[:, None].permute(0, 3, 1, 2)
    return picture.contiguous() if states.device.type == "mps" else picture


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    picture = as_picture(hiding(states, mask))
    return functional.max_pool2d(picture, (1, states.shape[1]))[:, :, 0, 0]
