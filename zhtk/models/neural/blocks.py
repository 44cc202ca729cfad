"""Defines the layers that the networks share.

`states` is always rows × length × size. `mask` is rows × length, and False at padding. Padding changes no layer's
result for a real token. The attribute names of these modules are the names of saved weights, so do not rename
them.
"""

import math
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.settings import EmbeddingSettings

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU, "rnn": nn.RNN}
_MASKED_VALUE = -1e4  # given to padding, so that a softmax or a maximum ignores padding. The value fits in fp16


class EmbeddingTable(nn.Module):
    """Stores embeddings that Adagrad trains, outside the optimizer. A step updates only the embeddings it used.

    `squares` contains one sum of squared gradients for each embedding. Id 0 is for padding and unknown tokens, and
    its embedding stays zero.
    """

    weight: Tensor
    squares: Tensor

    def __init__(self, count: int, dim: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("weight", torch.zeros(count + 1, dim))
        self.register_buffer("squares", torch.zeros(count + 1))
        self.dropout = dropout
        self._lookups: list[tuple[Tensor, Tensor]] = []

    def forward(self, ids: Tensor) -> Tensor:
        """Return the sums of the embeddings along the last axis of `ids`. In training, some ids are dropped first."""
        if self.training:
            ids = ids * (torch.rand(ids.shape, device=ids.device) >= self.dropout)
        bags = ids.reshape(-1, ids.shape[-1])
        sums = functional.embedding_bag(bags, self.weight, mode="sum")
        if self.training:
            self._lookups.append((bags, sums.requires_grad_()))
            sums = sums / (1 - self.dropout)
        return sums.view(*ids.shape[:-1], -1)

    @torch.no_grad()
    def adagrad_step(self, lr: float, loss_scale: float) -> None:
        """Update the embeddings that were looked up since the last step. If `lr` is 0, only discard their gradients.

        `loss_scale` is the factor by which fp16 training multiplied the gradients.
        """
        lookups, self._lookups = self._lookups, []
        if not lr:
            return
        for bags, sums in lookups:
            assert sums.grad is not None
            bag, slot = bags.nonzero(as_tuple=True)
            ids = bags[bag, slot]
            self.squares.index_add_(0, ids, (sums.grad / loss_scale).square().mean(dim=1)[bag])
            steps = -lr / loss_scale * (self.squares[ids] + 1e-12).rsqrt()
            self.weight.index_add_(0, ids, sums.grad.index_select(0, bag).mul_(steps[:, None]))


class Net(nn.Module):
    """The base class of every network. `forward(ids, mask)` returns logits, rows × classes.

    `ids` is rows × length × columns: each position can have several ids, such as its token and its bigram.
    """

    def lr_scale(self, name: str) -> float:
        """Return the factor on the learning rate of the weight with this name."""
        return 1.0

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return each row's loss. `targets` contains a class for each row, or soft labels as rows × classes."""
        return functional.cross_entropy(logits, targets, reduction="none")


class EmbeddingNet(Net):
    """The base class of the networks that learn their own embeddings."""

    layout: ClassVar[str] = "tokens"  # which columns its `ids` have; `encoding.py` lists the layouts

    def __init__(self, settings: EmbeddingSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__()
        self.dim: int = settings.dim
        self.table = EmbeddingTable(vocabulary_size, self.dim, settings.token_dropout)
        self.dropout = nn.Dropout(settings.dropout)


class Convolution(nn.Linear):
    """Applies a 1-D convolution that keeps the length, as one matrix product. Padding counts as zero."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__(width * inputs, outputs)
        self.width = width

    def convolve(self, states: Tensor, mask: Tensor, stride: int = 1) -> Tensor:
        left_padding = (self.width - 1) // 2
        length = states.shape[1]
        padded = functional.pad(
            to_autocast_type(states) * mask[..., None], (0, 0, left_padding, self.width - 1 - left_padding)
        )
        return self.forward(
            torch.cat([padded[:, offset : offset + length : stride] for offset in range(self.width)], dim=-1)
        )


class Cnn(nn.Module):
    """Applies filters of widths 2, 3 and 4, and takes each filter's maximum over the row, as in Kim's CNN."""

    def __init__(self, inputs: int, filters: int) -> None:
        super().__init__()
        self.widths = nn.ModuleList(Convolution(inputs, filters, width) for width in (2, 3, 4))
        self.size = 3 * filters

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        layers: Any = self.widths
        return torch.cat([masked_max(layer.convolve(states, mask), mask) for layer in layers], dim=-1).relu()


class Recurrent(nn.Module):
    """Runs an LSTM, GRU or plain RNN over each row, in one direction or both.

    The backward direction reads a reversed copy of each row, with the padding still at the end. PyTorch's packed
    sequences would give the same result, but are far slower.
    """

    def __init__(self, inputs: int, hidden: int, cell: str = "lstm", layers: int = 1, directions: int = 2) -> None:
        super().__init__()
        self.hidden = hidden
        self.size = directions * hidden
        self.layers = nn.ModuleList(
            nn.ModuleList(
                _CELLS[cell](self.size if layer else inputs, hidden, batch_first=True) for _ in range(directions)
            )
            for layer in range(layers)
        )

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        rows = torch.arange(len(mask), device=mask.device)[:, None]
        positions = torch.arange(mask.shape[1], device=mask.device)
        reversed_positions = torch.where(mask, mask.sum(dim=1, keepdim=True) - 1 - positions, positions)
        reversed_indices = (rows * len(positions) + reversed_positions).flatten()

        def reverse(values: Tensor) -> Tensor:
            return values.flatten(0, 1).index_select(0, reversed_indices).view(values.shape)

        layers: Any = self.layers
        for forward, *backward in layers:
            outputs = [_run_cell(forward, states), *(reverse(_run_cell(cell, reverse(states))) for cell in backward)]
            states = torch.cat(outputs, dim=-1)
        return states

    def final(self, states: Tensor, mask: Tensor) -> Tensor:
        """Return each direction's state after the whole row, with the directions concatenated."""
        outputs = self.forward(states, mask)
        last = outputs[torch.arange(len(mask), device=mask.device), mask.sum(dim=1) - 1]
        return torch.cat([last[:, : self.hidden], outputs[:, 0, self.hidden :]], dim=-1)


def _run_cell(cell: nn.Module, states: Tensor) -> Any:
    if not states.is_cuda:
        return cell(to_autocast_type(states))[0]
    # Under autocast, cuDNN uses fp16 even if bf16 was asked for. bf16 training does not scale the loss, so small
    # gradients would vanish.
    with torch.autocast("cuda", enabled=False):
        return cell(states.float())[0]


class Attention(nn.Module):
    """Pools each row into one vector, by additive attention."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.relevance = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1, bias=False))

    def forward(self, states: Tensor, mask: Tensor, prior: Tensor | float = 0.0) -> tuple[Tensor, Tensor]:
        """Return the pooled vectors, and each position's weight. `prior` is added to the logits of the weights."""
        weights = (self.relevance(states)[..., 0].float() + prior).masked_fill(~mask, _MASKED_VALUE).softmax(dim=1)
        return (states * weights[..., None].to(states.dtype)).sum(dim=1), weights


class _EncoderLayer(nn.Module):
    """Applies one post-norm Transformer encoder layer.

    It does not use PyTorch's fused attention, which takes most of a training step for short rows on a CPU.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.heads = next(count for count in (4, 5, 3, 2, 1) if size % count == 0)
        self.project, self.merge = nn.Linear(size, 3 * size), nn.Linear(size, size)
        self.feed = nn.Sequential(nn.Linear(size, 2 * size), nn.ReLU(), nn.Linear(2 * size, size))
        self.first_norm, self.second_norm = nn.LayerNorm(size), nn.LayerNorm(size)

    def forward(self, states: Tensor, mask: Tensor) -> Any:
        queries, keys, values = self.project(states).view(*mask.shape, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        logits = (queries @ keys.transpose(2, 3)).float() / math.sqrt(keys.shape[-1])
        weights = (logits + ~mask[:, None, None] * _MASKED_VALUE).softmax(dim=-1)
        states = self.first_norm(states + self.merge((weights @ values).transpose(1, 2).flatten(2)))
        return self.second_norm(states + self.feed(states))


class SelfAttention(nn.Module):
    """Adds sinusoidal position encodings, applies Transformer encoder layers, and returns each row's mean."""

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


def to_autocast_type(states: Tensor) -> Tensor:
    """Cast the states to the mixed-precision type early, so that later copies are half the size."""
    device_type = states.device.type
    return states.to(torch.get_autocast_dtype(device_type)) if torch.is_autocast_enabled(device_type) else states


def mask_for_max(states: Tensor, mask: Tensor) -> Tensor:
    """Return the states with the padding set so low that padding is never the maximum."""
    return states + (~mask[..., None] * _MASKED_VALUE).to(states.dtype)


def as_image(states: Tensor) -> Tensor:
    """Return the states as an image one pixel high (rows × size × 1 × length), for `max_pool2d`.

    The channels stay last in memory, where pooling is far quicker. MPS may get the gradient of that layout wrong,
    so on MPS the result is a contiguous copy.
    """
    image = states[:, None].permute(0, 3, 1, 2)
    return image.contiguous() if states.device.type == "mps" else image


def masked_max(states: Tensor, mask: Tensor) -> Tensor:
    """Return the maximum over each row's real positions, as rows × size."""
    image = as_image(mask_for_max(states, mask))
    return functional.max_pool2d(image, (1, states.shape[1]))[:, :, 0, 0]
