"""Provides what all neural kinds share: fitting with the trainer, predicting, and storing weights as NumPy arrays."""

from functools import cached_property

import numpy as np
import torch

from zhtk.core.arrays import Array, add_prefix, select_prefix
from zhtk.core.rows import Rows
from zhtk.features.encoders.batches import Sequences, Windows, predict
from zhtk.models.base import Examples, Kind, Scores
from zhtk.models.neural.blocks import Net
from zhtk.models.neural.settings import TrainerSettings
from zhtk.models.neural.trainer import Trainer
from zhtk.runtime import devices


class Backend:
    """Implements the parts of a neural kind that need PyTorch. All learnt values are stored in the kind's `state`."""

    embedding_lr = 0.0  # the learning rate of any `EmbeddingTable` in the network

    def __init__(self, kind: Kind, settings: TrainerSettings) -> None:
        self.kind = kind
        self.settings = settings

    def initial_net(self, examples: Examples) -> Net:
        """Return the network to train, and put in the state what `encode` and `empty_net` need."""
        raise NotImplementedError

    def empty_net(self, class_count: int) -> Net:
        """Return a network of the right shape, into which stored weights can be loaded."""
        raise NotImplementedError

    def encode(self, rows: Rows) -> Sequences:
        """Return the rows' token ids for training. Each row is truncated to `max_length`."""
        raise NotImplementedError

    def windows(self, rows: Rows) -> Windows:
        """Return the rows' token ids for prediction. A long row is split into windows of up to `max_length`."""
        raise NotImplementedError

    def prediction_precision(self, device: torch.device) -> str:
        """Return the precision to predict in, when the parameter is `auto`."""
        return "fp32"  # 16 bits would let a score's last digits depend on the batch

    def weights_to_store(self, net: Net) -> dict[str, Array]:
        return {name: weight.cpu().numpy() for name, weight in net.state_dict().items()}

    def fit(self, examples: Examples) -> None:
        devices.choose(examples.device)  # fails before any slow work
        with devices.GENERATOR_LOCK:
            torch.manual_seed(examples.seed)
            with devices.out_of_memory_errors():
                net = self.initial_net(examples)
            trainer = Trainer(net, self.settings, examples, name=self.kind.kind, embedding_lr=self.embedding_lr)
            trainer.fit(self.encode(examples.rows))
        self.kind.state |= add_prefix("net", self.weights_to_store(net)) | {"classes": np.array([examples.class_count])}
        self.kind.device = examples.device

    @cached_property
    def net(self) -> Net:
        """Return the trained network.

        The network is always built from the stored weights, so that a model predicts the same before and after it is
        saved.
        """
        weights = {name: torch.tensor(array) for name, array in select_prefix("net", self.kind.state).items()}
        with devices.GENERATOR_LOCK:
            net = self.empty_net(int(self.kind.state["classes"][0]))
        devices.load_weights(net, weights)
        return net

    def scores(self, rows: Rows) -> Scores:
        device = devices.choose(self.kind.device)
        windows = self.windows(rows)
        with devices.out_of_memory_errors():
            net = self.net.to(device)
        precision: str = self.settings.precision
        if precision == "auto":
            precision = self.prediction_precision(device)
        logits = predict(net, windows.sequences, device, devices.choose_dtype(device, precision))
        return Scores(windows.mean(logits), windows.has_known_features)
