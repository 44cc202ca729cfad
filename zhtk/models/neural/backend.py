"""What networks from scratch and pretrained ones share: fitting through the trainer, and weights as arrays."""

from functools import cached_property

import numpy as np
import torch

from zhtk.core.arrays import Array, nest, unnest
from zhtk.core.rows import Rows
from zhtk.features.encoders.batches import Sequences, Windows, predict
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.neural.blocks import Net
from zhtk.models.neural.settings import TrainerSettings
from zhtk.models.neural.trainer import Trainer
from zhtk.runtime import devices


class Backend:
    """The part of a neural kind that needs PyTorch. It keeps all that it learns in the kind's `state`."""

    embedding_lr = 0.0

    def __init__(self, kind: Kind, settings: TrainerSettings) -> None:
        self.kind = kind
        self.settings = settings

    def start(self, examples: Examples) -> Net:
        """The network before training. It puts in the state what `encode` and `empty_net` need."""
        raise NotImplementedError

    def empty_net(self, class_count: int) -> Net:
        raise NotImplementedError

    def encode(self, rows: Rows) -> Sequences:
        """For training: each row up to `max_length`."""
        raise NotImplementedError

    def windows(self, rows: Rows) -> Windows:
        """For predicting: all of each row."""
        raise NotImplementedError

    def predicting_precision(self, device: torch.device) -> str:
        return "fp32"  # 16 bits would let a score's last digits depend on the batch

    def stored(self, net: Net) -> dict[str, Array]:
        return {name: weight.cpu().numpy() for name, weight in net.state_dict().items()}

    def fit(self, examples: Examples) -> None:
        devices.choose(examples.device)  # fails before any slow work
        with devices.GENERATOR_LOCK:
            torch.manual_seed(examples.seed)
            with devices.advising_on_memory():
                net = self.start(examples)
            Trainer(net, self.settings, examples, self.kind.kind, self.embedding_lr).fit(self.encode(examples.rows))
        self.kind.state |= nest("net", self.stored(net)) | {"classes": np.array([examples.class_count])}
        self.kind.device = examples.device

    @cached_property
    def net(self) -> Net:
        """Always from the stored weights, so that a model predicts the same before and after it is saved."""
        weights = {name: torch.tensor(array) for name, array in unnest("net", self.kind.state).items()}
        with devices.GENERATOR_LOCK:
            net = self.empty_net(int(self.kind.state["classes"][0]))
        devices.load_weights(net, weights)
        return net

    def scores(self, rows: Rows) -> Scores:
        device, windows = devices.choose(self.kind.device), self.windows(rows)
        with devices.advising_on_memory():
            net = self.net.to(device)
        precision: str = self.settings.precision
        if precision == "auto":
            precision = self.predicting_precision(device)
        values = predict(net, windows.parts, device, devices.number_type(device, precision))
        return Scores(windows.mean(values), windows.known)
