"""Implements the training loop that all networks share."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from zhtk.core.arrays import Array
from zhtk.core.errors import ZhtkError, plural
from zhtk.core.f1 import macro_f1_of_sets
from zhtk.core.sparse import Sparse
from zhtk.core.splits import assign_splits
from zhtk.features.encoders.batches import Sequences, predict, shuffled_batches
from zhtk.models.base import Examples
from zhtk.models.calibration import Calibration
from zhtk.models.neural.blocks import EmbeddingTable, Net
from zhtk.models.neural.resume import Checkpoint
from zhtk.models.neural.settings import TrainerSettings
from zhtk.runtime import devices
from zhtk.runtime.interrupts import SignalInterrupt, defer_signals
from zhtk.runtime.notes import note, progress

_WARM_UP = 0.06  # the share of all steps during which the learning rate rises
_DEV_SHARE = 0.1  # the share of the training rows that is held out for early stopping
_MAX_GRADIENT_NORM = 1.0  # gradients are clipped to this norm
_WEIGHT_DECAY = 0.01  # for matrices; biases and other vectors have none
_SECONDS_BETWEEN_SAVES = 120  # how often a checkpoint is written
_SECONDS_TO_SAVE = 120  # after an interrupt, the time allowed to finish the step, and then to write a checkpoint


@dataclass
class _Progress:
    """Records how far training has got, and its best epoch so far. It is saved in checkpoints."""

    step: int = 0
    best_score: float = -1.0
    best_epoch: int = 0
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)


def _parameter_groups(net: Net) -> dict[tuple[float, float], list[torch.nn.Parameter]]:
    """Return the network's weights, grouped by the factor on their learning rate and by their weight decay."""
    groups = defaultdict(list)
    for name, weight in net.named_parameters():
        decay = _WEIGHT_DECAY if weight.ndim > 1 else 0.0
        groups[net.lr_scale(name), decay].append(weight)
    return groups


class Trainer:
    """Trains a network with AdamW, warm-up, linear decay and gradient clipping.

    With `patience`, training stops early and the best epoch is kept. `name` is the kind's name, for notes and
    checkpoints. `embedding_lr` is the learning rate of any `EmbeddingTable`, which AdamW does not train.
    """

    def __init__(
        self, net: Net, settings: TrainerSettings, examples: Examples, name: str, embedding_lr: float = 0
    ) -> None:
        self.device = devices.choose(examples.device)
        self.dtype = devices.choose_dtype(self.device, settings.precision)
        with devices.out_of_memory_errors():
            self.net = net.to(self.device)
        self.settings = settings
        self.examples = examples
        self.name = name
        self._embedding_lr = embedding_lr
        self._epochs = settings.epochs or 1
        self._batch_size = settings.batch or 1
        self._parameters = list(net.parameters())
        groups = _parameter_groups(net)
        self._lr_scales = [lr_scale for lr_scale, _ in groups]
        self._optimizer = torch.optim.AdamW(
            [{"params": weights, "weight_decay": decay} for (_, decay), weights in groups.items()], fused=True
        )
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self.dtype == torch.float16)
        self._tables = [module for module in net.modules() if isinstance(module, EmbeddingTable)]
        self._classes = torch.from_numpy(examples.classes).to(self.device)
        self._class_weights = torch.from_numpy(examples.class_weights(settings.balance)).float().to(self.device)
        self._progress = _Progress()

    def fit(self, rows: Sequences) -> None:
        """Train the network in place on `rows`, which are the encoded examples. An interrupt saves a checkpoint."""
        note(f"training {self.name} on {devices.describe(self.device, self.dtype)}")
        if rows.truncated_rows:
            note(
                f"{rows.truncated_rows:,} of {plural(len(rows), 'row')} are cut short for training. "
                "See --set max_length=…"
            )
        checkpoint = Checkpoint(self.name, self.settings, rows, self.examples)
        if self.examples.resume:
            self._restore(checkpoint.read())
        try:
            with devices.out_of_memory_errors():
                self._run_epochs(rows, checkpoint)
        except SignalInterrupt as interrupt:
            interrupt.exit_after(_SECONDS_TO_SAVE)
            if checkpoint.write(self._snapshot()):
                note("progress is saved. To go on, run the same command with --resume")
            raise
        if self._progress.best_weights:
            self.net.load_state_dict(self._progress.best_weights)
        checkpoint.remove()

    def _run_epochs(self, rows: Sequences, checkpoint: Checkpoint) -> None:
        epochs = self._epochs
        state = self._progress
        last_saved = time.monotonic()
        train_rows, dev_rows = self._split_rows()
        lengths = rows.lengths[train_rows]
        steps_per_epoch = math.ceil(len(train_rows) / self._batch_size)
        # A resumed run starts in the epoch where it stopped, and skips the batches that are done.
        for epoch in range(max(state.step - 1, 0) // steps_per_epoch, epochs):
            self.net.train()
            batches = shuffled_batches(lengths, self._batch_size, np.random.default_rng([self.examples.seed, epoch]))
            for batch in batches[state.step - epoch * steps_per_epoch :]:
                best = f", best macro-F1 {100 * state.best_score:.1f}" if state.best_weights else ""
                progress("training", state.step, epochs * steps_per_epoch, f"epoch {epoch + 1} of {epochs}{best}")
                with defer_signals(_SECONDS_TO_SAVE):
                    self._step(rows, train_rows[batch], (state.step + 0.5) / (epochs * steps_per_epoch))
                    state.step += 1
                if time.monotonic() - last_saved > _SECONDS_BETWEEN_SAVES:
                    checkpoint.write(self._snapshot())
                    last_saved = time.monotonic()
            if len(dev_rows):
                self._validate(rows, dev_rows, epoch)
                if epoch - state.best_epoch >= (self.settings.patience or 0):
                    break

    def _split_rows(self) -> tuple[Array, Array]:
        """Return the numbers of the rows to train on, and of the dev rows that choose the best epoch.

        The dev rows come from the training rows, so they never count in a reported score. Without `patience` there are
        no dev rows.
        """
        examples = self.examples
        dev_share = _DEV_SHARE if self.settings.patience else 0
        split_of_row = assign_splits(examples.classes, examples.groups, [1 - dev_share, dev_share], examples.seed)
        return np.flatnonzero(split_of_row == 0), np.flatnonzero(split_of_row == 1)

    def _step(self, rows: Sequences, batch: Array, fraction_done: float) -> None:
        """Take one gradient step on the rows numbered in `batch`. `fraction_done` goes from 0 to 1 over all epochs."""
        # Seeded by the step, so that a resumed run gives the same result as an uninterrupted run.
        seed = self.examples.seed * 1_000_003 + self._progress.step
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # far quicker than seeding every kind of device
        else:
            torch.manual_seed(seed)
        schedule = min(fraction_done / _WARM_UP, (1 - fraction_done) / (1 - _WARM_UP))
        with torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32):
            logits = self.net(*rows.batch(batch, self.device))
        loss = self._loss(logits.float(), batch)
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.unscale_(self._optimizer)
        gradient_norm = torch.nn.utils.clip_grad_norm_(
            self._parameters, _MAX_GRADIENT_NORM, foreach=self.device.type != "mps"
        )
        is_finite = bool(gradient_norm.isfinite())
        # In fp16 an overflow is normal: the scaler skips that step.
        if not (is_finite or self._scaler.is_enabled()) or not loss.item() < 1e6:
            raise ZhtkError(f"training diverged at the learning rate {self.settings.lr:g}. Lower it with --set lr=…")
        for group, lr_scale in zip(self._optimizer.param_groups, self._lr_scales, strict=True):
            group["lr"] = schedule * lr_scale * self.settings.lr
        embedding_lr = schedule * self._embedding_lr if is_finite else 0.0
        for table in self._tables:
            table.adagrad_step(embedding_lr, self._scaler.get_scale())
        self._scaler.step(self._optimizer)
        self._scaler.update()

    def _loss(self, logits: torch.Tensor, batch: Array) -> torch.Tensor:
        """Return the batch's mean loss, with each row weighted by its class."""
        targets = classes = self._classes[torch.from_numpy(batch)]
        if soft_labels := self.examples.soft_labels:
            targets = torch.from_numpy(soft_labels.take_rows(batch).dense_columns(0, logits.shape[1])).to(self.device)
        if not self.examples.labelling.is_single_label:
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(dim=1)
        else:
            losses = self.net.loss(logits, targets)
        return (losses * self._class_weights[classes]).mean()

    def _validate(self, rows: Sequences, dev_rows: Array, epoch: int) -> None:
        """Measure macro-F1 on the dev rows, and keep a copy of the weights if it is the best so far."""
        examples = self.examples
        logits = predict(self.net, rows.take(dev_rows), self.device, self.dtype)
        targets = (
            (examples.soft_labels or Sparse.one_hot(examples.classes))
            .take_rows(dev_rows)
            .dense_columns(0, logits.shape[1])
        )
        is_chosen = examples.labelling.predicted_classes(examples.labelling.probabilities(logits, Calibration()))
        macro_f1 = macro_f1_of_sets(examples.labelling.predicted_classes(targets), is_chosen)
        state = self._progress
        if macro_f1 >= state.best_score:
            weights = {name: weight.to("cpu", copy=True) for name, weight in self.net.state_dict().items()}
            state.best_score = macro_f1
            state.best_epoch = epoch
            state.best_weights = weights

    def _snapshot(self) -> dict[str, Any]:
        """Return everything that a resumed run needs."""
        return {
            "net": self.net.state_dict(),
            "optimizer": self._optimizer.state_dict(),
            "scaler": self._scaler.state_dict(),
            "progress": vars(self._progress),
        }

    def _restore(self, saved: dict[str, Any] | None) -> None:
        if saved is None:
            note("there is no interrupted run with these rows and settings, so this starts from the beginning")
            return
        self.net.load_state_dict(saved["net"])
        self._optimizer.load_state_dict(saved["optimizer"])
        if saved["scaler"]:
            self._scaler.load_state_dict(saved["scaler"])
        self._progress = _Progress(**saved["progress"])
        note(f"resuming at step {self._progress.step:,}")
