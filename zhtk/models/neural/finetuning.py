"""A pretrained encoder with a classifier on its pooled output."""

import re
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from zhtk.core.rows import Rows
from zhtk.features.encoders.batches import Sequences, Windows
from zhtk.features.encoders.loading import Encoder, Reading, download
from zhtk.models import CHECKPOINTS
from zhtk.models.base import Examples
from zhtk.models.neural.backend import Backend
from zhtk.models.neural.blocks import Net
from zhtk.models.neural.settings import PretrainedSettings

_LOWEST_PACE = 0.35
_OUTPUT_PACE = 5.0


class _WithOutput(Net):
    def __init__(self, encoder: Encoder, dropout: float, classes: int) -> None:
        super().__init__()
        self.encoder, self.dropout, self.output = encoder, nn.Dropout(dropout), nn.Linear(encoder.size, classes)

    def pace(self, name: str) -> float:
        """Lower layers hold what is general, so they change less. The new layer has everything to learn."""
        depth = self.encoder.body.config.num_hidden_layers
        layer = re.search(r"\.(\d+)\.", name)
        height = int(layer[1]) + 1 if layer else 0 if "embeddings" in name else depth
        return _OUTPUT_PACE if name.startswith("output.") else float(_LOWEST_PACE ** (1 - height / depth))

    def forward(self, ids: Tensor, mask: Tensor) -> Any:
        return self.output(self.dropout(self.encoder.pooled(ids, mask)))


class FineTuning(Backend):
    settings: PretrainedSettings

    def predicting_precision(self, device: torch.device) -> str:
        """On a CPU, fp32 would take several times as long."""
        return "auto" if device.type == "cpu" else "fp32"

    @cached_property
    def _reading(self) -> Reading:
        return Reading(self.kind.state)

    def start(self, examples: Examples) -> Net:
        name = self.settings.checkpoint = self.settings.checkpoint or CHECKPOINTS[self.kind.kind]
        state, encoder = download(name, is_chinesebert=self.kind.kind == "chinesebert")
        self.kind.state |= state
        self.kind.state["features"] = np.array([self._reading.vocabulary_size])
        return _WithOutput(encoder, self.settings.dropout, examples.class_count)

    def empty_net(self, class_count: int) -> Net:
        return _WithOutput(self._reading.empty_encoder(), self.settings.dropout, class_count)

    def encode(self, rows: Rows) -> Sequences:
        return self._reading.encode(rows.spaced, self.settings.max_length)

    def windows(self, rows: Rows) -> Windows:
        return self._reading.windows(rows.spaced, self.settings.max_length)
