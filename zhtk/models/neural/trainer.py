"""The one training loop."""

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
from zhtk.core.splits import split
from zhtk.features.encoders.batches import Sequences, predict, shuffled_batches
from zhtk.models.base import Examples
from zhtk.models.calibration import Calibration
from zhtk.models.neural.blocks import EmbeddingTable, Net
from zhtk.models.neural.resume import Checkpoint
from zhtk.models.neural.settings import (
    TrainerSettings,
)
from zhtk.runtime import devices
from zhtk.runtime.interrupts import Signalled, uninterrupted
from zhtk.runtime.notes import note, progress

_WARM_UP = 0.06
_JUDGING_SHARE = 0.1
_CLIP = 1.0
_WEIGHT_DECAY = 0.01
_SECONDS_BETWEEN_SAVES = 120
_SECONDS_TO_SAVE = 120


@dataclass
class _Progress:
    step: int = 0
    best_score: float = -1.0
    best_epoch: int = 0
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)


class Trainer:
    """AdamW with warm-up, linear decay and clipping. With `patience` it stops early and keeps the best epoch."""

    def __init__(
        self, net: Net, settings: TrainerSettings, examples: Examples, name: str, embedding_lr: float = 0
    ) -> None:
        self.device = devices.choose(examples.device)
        self.numbers = devices.number_type(self.device, settings.precision)
        with devices.advising_on_memory():
            self.net = net.to(self.device)
        self.settings, self.examples, self.name = settings, examples, name
        self._embedding_lr, self._epochs, self._batch = embedding_lr, settings.epochs or 1, settings.batch or 1
        self._learning = list(net.parameters())
        groups = defaultdict(list)
        for weight_name, weight in net.named_parameters():
            groups[net.pace(weight_name), _WEIGHT_DECAY * (weight.ndim > 1)].append(weight)
        listed = [{"params": weights, "pace": pace, "weight_decay": decay} for (pace, decay), weights in groups.items()]
        self._optimizer = torch.optim.AdamW(listed, fused=True)
        self._scaler = torch.amp.GradScaler(self.device.type, enabled=self.numbers == torch.float16)
        self._tables = [module for module in net.modules() if isinstance(module, EmbeddingTable)]
        self._classes = torch.from_numpy(examples.classes).to(self.device)
        self._weights = torch.from_numpy(examples.class_weights(settings.balance)).float().to(self.device)
        self._progress = _Progress()

    def fit(self, rows: Sequences) -> None:
        note(f"training {self.name} on {devices.describe(self.device, self.numbers)}")
        if rows.truncated:
            note(f"{rows.truncated:,} of {plural(len(rows), 'row')} are cut short for training. See --set max_length=…")
        checkpoint = Checkpoint(self.name, self.settings, rows, self.examples)
        if self.examples.resume:
            self._restore(checkpoint.read())
        try:
            with devices.advising_on_memory():
                self._run_epochs(rows, checkpoint)
        except Signalled as signalled:
            signalled.allow(_SECONDS_TO_SAVE)
            if checkpoint.write(self._snapshot()):
                note("progress is saved. To go on, run the same command with --resume")
            raise
        if self._progress.best_weights:
            self.net.load_state_dict(self._progress.best_weights)
        checkpoint.remove()

    def _run_epochs(self, rows: Sequences, checkpoint: Checkpoint) -> None:
        epochs, state, saved = self._epochs, self._progress, time.monotonic()
        learnt, judging = self._set_rows_aside()
        lengths = rows.lengths[learnt]
        per_epoch = -(-len(learnt) // self._batch)
        for epoch in range(max(state.step - 1, 0) // per_epoch, epochs):
            self.net.train()
            batches = shuffled_batches(lengths, self._batch, np.random.default_rng([self.examples.seed, epoch]))
            for batch in batches[state.step - epoch * per_epoch :]:
                best = f", best macro-F1 {100 * state.best_score:.1f}" if state.best_weights else ""
                progress("training", state.step, epochs * per_epoch, f"epoch {epoch + 1} of {epochs}{best}")
                with uninterrupted(_SECONDS_TO_SAVE):
                    self._step(rows, learnt[batch], (state.step + 0.5) / (epochs * per_epoch))
                    state.step += 1
                if time.monotonic() - saved > _SECONDS_BETWEEN_SAVES:
                    checkpoint.write(self._snapshot())
                    saved = time.monotonic()
            if len(judging):
                self._validate(rows, judging, epoch)
                if epoch - state.best_epoch >= (self.settings.patience or 0):
                    break

    def _set_rows_aside(self) -> tuple[Array, Array]:
        """The rows to learn from, and those that pick the epoch. Both are training rows, so neither is ever scored."""
        examples, share = self.examples, _JUDGING_SHARE if self.settings.patience else 0
        parts = split(examples.classes, examples.groups, [1 - share, share], examples.seed)
        return np.flatnonzero(parts == 0), np.flatnonzero(parts == 1)

    def _step(self, rows: Sequences, batch: Array, share_done: float) -> None:
        # Seeded by the step, so that a resumed run equals an unbroken one.
        seed = self.examples.seed * 1_000_003 + self._progress.step
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)  # far quicker than seeding every kind of device
        else:
            torch.manual_seed(seed)
        pace = min(share_done / _WARM_UP, (1 - share_done) / (1 - _WARM_UP))
        with torch.autocast(self.device.type, self.numbers, enabled=self.numbers != torch.float32):
            scores = self.net(*rows.batch(batch, self.device))
        loss = self._loss(scores.float(), batch)
        self._optimizer.zero_grad()
        self._scaler.scale(loss).backward()  # type: ignore[no-untyped-call]
        self._scaler.unscale_(self._optimizer)
        is_finite = bool(
            torch.nn.utils.clip_grad_norm_(self._learning, _CLIP, foreach=self.device.type != "mps").isfinite()
        )
        # In fp16 an overflow is routine: the scaler skips that step.
        if not (is_finite or self._scaler.is_enabled()) or not loss.item() < 1e6:
            raise ZhtkError(f"training diverged at the learning rate {self.settings.lr:g}. Lower it with --set lr=…")
        for group in self._optimizer.param_groups:
            group["lr"] = pace * group["pace"] * self.settings.lr
        for table in self._tables:
            table.learn(pace * self._embedding_lr * is_finite, self._scaler.get_scale())
        self._scaler.step(self._optimizer)
        self._scaler.update()

    def _loss(self, scores: torch.Tensor, batch: Array) -> torch.Tensor:
        truth = classes = self._classes[torch.from_numpy(batch)]
        if soft_labels := self.examples.soft_labels:
            truth = torch.from_numpy(soft_labels.take_rows(batch).dense(0, scores.shape[1])).to(self.device)
        if not self.examples.labelling.is_exclusive:
            losses = functional.binary_cross_entropy_with_logits(scores, truth, reduction="none").sum(dim=1)
        else:
            losses = self.net.loss(scores, truth)
        return (losses * self._weights[classes]).mean()

    def _validate(self, rows: Sequences, judging: Array, epoch: int) -> None:
        examples = self.examples
        scores = predict(self.net, rows.take(judging), self.device, self.numbers)
        truth = (examples.soft_labels or Sparse.one_hot(examples.classes)).take_rows(judging).dense(0, scores.shape[1])
        is_chosen = examples.labelling.choose(examples.labelling.probabilities(scores, Calibration()))
        score = macro_f1_of_sets(examples.labelling.choose(truth), is_chosen)
        state = self._progress
        if score >= state.best_score:
            weights = {name: weight.to("cpu", copy=True) for name, weight in self.net.state_dict().items()}
            state.best_score, state.best_epoch, state.best_weights = score, epoch, weights

    def _snapshot(self) -> dict[str, Any]:
        parts = {"net": self.net.state_dict(), "optimizer": self._optimizer.state_dict()}
        return parts | {"scaler": self._scaler.state_dict(), "progress": vars(self._progress)}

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
