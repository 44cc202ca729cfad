"""Rows of numbers, and padded batches of rows of similar length."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from zhtk.core.arrays import Array, offsets, ragged_positions, run_lengths, run_starts, segment_sums
from zhtk.runtime import devices

_POOLED_BATCHES = 50
_POSITIONS_AT_ONCE = 4096


@dataclass
class Sequences:
    """Each position of each row has the same columns of numbers, and 0 stands for nothing."""

    bounds: Array
    columns: Array  # positions × columns
    known: Array  # for each row, whether the model knows anything in it
    truncated: int = 0

    def __len__(self) -> int:
        return len(self.bounds) - 1

    @property
    def lengths(self) -> Array:
        return np.diff(self.bounds)

    def take(self, rows: Array) -> "Sequences":
        return self._stretches(self.bounds[rows], self.lengths[rows], self.known[rows])

    def cut_to(self, longest: int) -> "Sequences":
        cut = self._stretches(self.bounds[:-1], np.minimum(self.lengths, longest), self.known)
        return replace(cut, truncated=int((self.lengths > longest).sum()))

    def windows(self, longest: int) -> "Windows":
        """Each row in the fewest equal parts that are no longer than `longest`."""
        counts = np.maximum(-(-self.lengths // longest), 1)
        row_of = np.repeat(np.arange(len(self)), counts)
        place, length, count = np.arange(len(row_of)) - offsets(counts)[row_of], self.lengths[row_of], counts[row_of]
        starts, ends = place * length // count, (place + 1) * length // count
        return Windows(self._stretches(self.bounds[row_of] + starts, ends - starts, self.known[row_of]), counts)

    def _stretches(self, starts: Array, lengths: Array, known: Array) -> "Sequences":
        return Sequences(offsets(lengths), self.columns[ragged_positions(starts, lengths)], known)

    def batch(self, rows: Array, device: torch.device, width: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """The rows' numbers (rows × length × columns) and the mask of real positions. An empty row gets one."""
        starts, lengths = self.bounds[rows], self.bounds[rows + 1] - self.bounds[rows]
        places = np.arange(max(lengths.max(), width, 1))
        numbers = np.zeros((len(rows), len(places), self.columns.shape[1]), np.int64)
        numbers[places < lengths[:, None]] = self.columns[ragged_positions(starts, lengths)]
        mask = places < np.maximum(lengths, 1)[:, None]
        return torch.from_numpy(numbers).to(device), torch.from_numpy(mask).to(device)

    def by_length(self) -> Iterator[Array]:
        """Batches for predicting: rows of one length each, so nothing is padded."""
        order = np.argsort(self.lengths, kind="stable")
        lengths = self.lengths[order]
        starts = run_starts(lengths)
        for start, count in zip(starts, run_lengths(starts, len(order)), strict=True):
            size = max(_POSITIONS_AT_ONCE // max(lengths[start], 1), 1)
            yield from np.array_split(order[start : start + count], -(-count // size))


class Windows(NamedTuple):
    """Rows in parts that a network can take, so that all of a long text counts."""

    parts: Sequences
    counts: Array  # for each row

    @property
    def known(self) -> Array:
        return segment_sums(self.parts.known, offsets(self.counts), np.int64) > 0

    def mean(self, values: Array) -> Array:
        """For each row, over its parts by their length. One in which nothing is known has next to no say."""
        if len(values) == len(self.counts):
            return values
        weights = np.where(self.parts.known, self.parts.lengths, 1e-6)[:, None]
        bounds = offsets(self.counts)
        return np.asarray(segment_sums(values * weights, bounds) / segment_sums(weights, bounds), np.float32)


def shuffled_batches(lengths: Array, size: int, random: np.random.Generator) -> list[Array]:
    """For one epoch. Sorting only within pools keeps them random, and nearly free of padding."""
    order = random.permutation(len(lengths))
    pools = np.array_split(order, -(-len(order) // (size * _POOLED_BATCHES)))
    order = np.concatenate([pool[np.argsort(lengths[pool], kind="stable")] for pool in pools])
    batches = np.array_split(order, -(-len(order) // size))
    return [batches[at] for at in random.permutation(len(batches))]


@torch.inference_mode()
def predict(net: torch.nn.Module, rows: Sequences, device: torch.device, numbers: torch.dtype = torch.float32) -> Array:
    net.eval()
    batches = list(rows.by_length())
    with devices.advising_on_memory(), torch.autocast(device.type, numbers, enabled=numbers != torch.float32):
        parts = [net(*rows.batch(batch, device)).float() for batch in batches]
    return np.asarray(torch.cat(parts).cpu().numpy()[np.argsort(np.concatenate(batches))])
