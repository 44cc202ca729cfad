"""Implements `capsule`, the capsule network of Zhao et al.

A capsule is a small vector whose length, from 0 to 1, says how likely its feature is. The layers are n-gram
features, primary capsules, convolutional capsules, and one capsule for each class.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from zhtk.models.neural.blocks import Convolution, EmbeddingNet
from zhtk.models.neural.settings import CapsuleSettings

_CAPSULE_DIM = 16  # dimensions of a capsule
_CAPSULES_PER_POSITION = 16  # capsules at each position
_INVERSE_TEMPERATURE = 8  # turns a class capsule's length, minus 0.5, into a logit


def _squash(vectors: Tensor) -> Tensor:
    """Shrink each vector to a length below 1, and keep its direction."""
    squares = vectors.square().sum(dim=-1, keepdim=True)
    return vectors * ((squares + 1e-9).sqrt() / (0.5 + squares))


class _Routing(nn.Module):
    """Routes child capsules to the parent capsules that they agree with (dynamic routing).

    All children share each parent's matrix, so the matrix is applied once to the children's weighted sum, not to every
    child.
    """

    def __init__(self, parents: int, rounds: int) -> None:
        super().__init__()
        self.matrices = nn.Parameter(torch.randn(parents, _CAPSULE_DIM, _CAPSULE_DIM) / _CAPSULE_DIM**0.5)
        self.rounds = rounds

    def forward(self, children: Tensor) -> Tensor:
        """Map groups × children × dim to groups × parents × dim. A child of zeros has no effect."""
        agreement = children.new_zeros(len(children), len(self.matrices), children.shape[1])
        parents = self._parents(agreement, children)
        for _ in range(self.rounds - 1):
            agreement = agreement + torch.einsum("gpo,poi->gpi", parents, self.matrices) @ children.transpose(1, 2)
            parents = self._parents(agreement, children)
        return parents

    def _parents(self, agreement: Tensor, children: Tensor) -> Tensor:
        """Return the parent capsules, given the routing logits `agreement` (groups × parents × children)."""
        return _squash(torch.einsum("gpi,poi->gpo", agreement.softmax(dim=1) @ children, self.matrices))


class _Branch(nn.Module):
    """Computes the class capsules (rows × classes × dim) from n-grams of one width."""

    def __init__(self, settings: CapsuleSettings, width: int, class_count: int) -> None:
        super().__init__()
        self.ngrams = Convolution(settings.dim, settings.filters, width)
        self.primary = nn.Linear(settings.filters, _CAPSULES_PER_POSITION * _CAPSULE_DIM)
        self.local = _Routing(_CAPSULES_PER_POSITION, settings.rounds)
        self.whole = _Routing(class_count + 1, settings.rounds)  # the extra capsule takes what belongs to no class

    def forward(self, tokens: Tensor, mask: Tensor) -> Any:
        features = self.ngrams.convolve(tokens, mask, stride=2).relu()
        mask = mask[:, ::2]
        rows, length = mask.shape
        capsules = (
            _squash(self.primary(features).view(rows, length, _CAPSULES_PER_POSITION, _CAPSULE_DIM))
            * mask[..., None, None]
        )
        padded = functional.pad(capsules, (0, 0, 0, 0, 1, 1))
        windows = torch.cat([padded[:, offset : offset + length] for offset in range(3)], dim=2).flatten(0, 1)
        capsules = (
            self.local(windows).reshape(rows, length, _CAPSULES_PER_POSITION, _CAPSULE_DIM) * mask[..., None, None]
        )
        return self.whole(capsules.flatten(1, 2))[:, :-1]


class CapsuleNet(EmbeddingNet):
    """Averages the branches' class capsules, and scores each class by its capsule's length."""

    def __init__(self, settings: CapsuleSettings, vocabulary_size: int, class_count: int) -> None:
        super().__init__(settings, vocabulary_size, class_count)
        widths = (3,) if settings.variant == "A" else (3, 4, 5)
        self.branches = nn.ModuleList(_Branch(settings, width, class_count) for width in widths)

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        tokens = self.dropout(self.table(ids))
        capsules = torch.stack([branch(tokens, mask) for branch in self.branches]).mean(dim=0)
        return _INVERSE_TEMPERATURE * ((capsules.float().square().sum(dim=-1) + 1e-9).sqrt() - 0.5)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return each row's margin loss: its class's capsule should be longer than 0.9, and the others below 0.1."""
        lengths = logits / _INVERSE_TEMPERATURE + 0.5
        soft_labels = targets if targets.ndim == 2 else functional.one_hot(targets, logits.shape[1])
        too_short, too_long = (0.9 - lengths).relu().square(), (lengths - 0.1).relu().square()
        return (soft_labels * too_short + 0.25 * (1 - soft_labels) * too_long).sum(dim=1)
