"""Zhao et al.'s capsule network: n-gram features, primary and convolutional capsules, then one for each class."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.blocks import (
    Convolution,
    EmbeddingNet,
)
from zhtk.models.neural.settings import CapsuleSettings

_SIZE = 16  # of a capsule
_TYPES = 16  # capsules at each position
_SHARPNESS = 8  # lengths run from 0 to 1; this many times them are fair logits


def _squash(vectors: Tensor) -> Tensor:
    squares = vectors.square().sum(dim=-1, keepdim=True)
    return vectors * ((squares + 1e-9).sqrt() / (0.5 + squares))


class _Routing(nn.Module):
    """Routes child capsules to the parent capsules that they agree with (dynamic routing).

    All children share each parent's matrix, so it is applied once to their weighted sum, not to every child.
    """

    def __init__(self, parents: int, rounds: int) -> None:
        super().__init__()
        self.matrices = nn.Parameter(torch.randn(parents, _SIZE, _SIZE) / _SIZE**0.5)
        self.rounds = rounds

    def forward(self, children: Tensor) -> Tensor:
        """From groups × children × size to groups × parents × size. A child of zeros has no effect."""
        agreement = children.new_zeros(len(children), len(self.matrices), children.shape[1])
        parents = self._gather(agreement, children)
        for _ in range(self.rounds - 1):
            agreement = agreement + torch.einsum("gpo,poi->gpi", parents, self.matrices) @ children.transpose(1, 2)
            parents = self._gather(agreement, children)
        return parents

    def _gather(self, agreement: Tensor, children: Tensor) -> Tensor:
        return _squash(torch.einsum("gpi,poi->gpo", agreement.softmax(dim=1) @ children, self.matrices))


class _Branch(nn.Module):
    def __init__(self, settings: CapsuleSettings, width: int, classes: int) -> None:
        super().__init__()
        self.ngrams = Convolution(settings.dim, settings.filters, width)
        self.primary = nn.Linear(settings.filters, _TYPES * _SIZE)
        self.local = _Routing(_TYPES, settings.rounds)
        self.whole = _Routing(classes + 1, settings.rounds)  # the spare one takes what belongs to no class

    def forward(self, tokens: Tensor, mask: Tensor) -> Any:
        features, mask = self.ngrams.over(tokens, mask, stride=2).relu(), mask[:, ::2]
        rows, length = mask.shape
        capsules = _squash(self.primary(features).view(rows, length, _TYPES, _SIZE)) * mask[..., None, None]
        padded = functional.pad(capsules, (0, 0, 0, 0, 1, 1))
        windows = torch.cat([padded[:, at : at + length] for at in range(3)], dim=2).flatten(0, 1)
        capsules = self.local(windows).reshape(rows, length, _TYPES, _SIZE) * mask[..., None, None]
        return self.whole(capsules.flatten(1, 2))[:, :-1]


class CapsuleNet(EmbeddingNet):
    def __init__(self, settings: CapsuleSettings, features: int, classes: int) -> None:
        super().__init__(settings, features, classes)
        widths = (3,) if settings.variant == "A" else (3, 4, 5)
        self.branches = nn.ModuleList(_Branch(settings, width, classes) for width in widths)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.dropout(self.table(ids))
        capsules = torch.stack([branch(tokens, mask) for branch in self.branches]).mean(dim=0)
        return _SHARPNESS * ((capsules.float().square().sum(dim=-1) + 1e-9).sqrt() - 0.5)

    def loss(self, scores: Tensor, truth: Tensor) -> Tensor:
        lengths = scores / _SHARPNESS + 0.5
        soft_labels = truth if truth.ndim == 2 else functional.one_hot(truth, scores.shape[1])
        too_short, too_long = (0.9 - lengths).relu().square(), (lengths - 0.1).relu().square()
        return (soft_labels * too_short + 0.25 * (1 - soft_labels) * too_long).sum(dim=1)
