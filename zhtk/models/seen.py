"""Tells whether texts were among a model's training rows.

A model file holds fingerprints so blurred that no single text can be confirmed from them. The exact fingerprints
stay on the computer that trained the model, in the user's cache.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, isin_sorted, sorted_unique
from zhtk.core.hashing import fingerprints as fingerprints_of
from zhtk.io.files import cache

_FALSE_MATCH_RATE = 0.25  # the share of all other texts that match the blurred fingerprints
_NEGLIGIBLE_MATCH_RATE = 1e-9  # below this rate of false matches, the remainders are the whole fingerprints
# Significance levels for the test that more rows match than chance would give. The second is stricter, because
# leaving out a quarter of the rows by mistake costs more than a needless warning.
_ALPHA_TO_WARN = 0.02
_ALPHA_TO_LEAVE_OUT = 0.001
_KEY_BYTES_PER_ARRAY = 4096  # how much of each of a model's arrays goes into its cache key
_STORED_TYPE = "<u8"  # of the fingerprints in the cache


class Overlap(NamedTuple):
    """Says how many of some rows were also training rows."""

    rows: int | None  # None if the model cannot tell
    is_estimate: bool
    is_suspect: Array  # for each row. With an estimate, this flags the training rows and a quarter of the others


@dataclass(frozen=True)
class SeenTexts:
    """Holds blurred fingerprints (hashes) of a model's training texts.

    Each fingerprint is blurred by keeping only its remainder after division by a small number. Every training text
    matches one of the remainders, and so does one in four of all other texts.
    """

    remainders: tuple[tuple[int, Array], ...] = ()  # pairs of a divisor and sorted remainders; a teacher adds a pair
    exact: Array | None = None  # the whole fingerprints, sorted. Only the process that trained the model has them
    cache_key: str | None = None  # where the cache may hold the whole fingerprints, for a model loaded from a file

    @classmethod
    def from_fingerprints(cls, fingerprints: Array, after_steps: Array | None = None) -> "SeenTexts":
        """Return the blurred and exact fingerprints of training rows, given those before and after the steps."""
        distinct = sorted_unique(fingerprints)
        divisor = math.ceil(len(distinct) / -math.log(1 - _FALSE_MATCH_RATE))
        remainders = ((divisor, sorted_unique(distinct % np.uint64(divisor))),) if divisor else ()
        if after_steps is None:
            return cls(remainders, distinct)
        return cls(remainders, sorted_unique(np.append(distinct, after_steps[~_is_blank(after_steps)])))

    def __add__(self, other: "SeenTexts") -> "SeenTexts":
        ours, theirs = self._exact_fingerprints(), other._exact_fingerprints()
        exact = None if ours is None or theirs is None else sorted_unique(np.append(ours, theirs))
        return SeenTexts(self.remainders + other.remainders, exact)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the exact fingerprints out of a pickle, which may be shared as a model file is."""
        return vars(replace(self, exact=None))

    def matches(self, fingerprints: Array) -> Array:
        """Return whether each text matches the blurred fingerprints."""
        is_match = np.zeros(len(fingerprints), bool)
        for divisor, remainders in self.remainders:
            is_match |= isin_sorted(fingerprints % np.uint64(divisor), remainders)
        return is_match

    def overlap(self, fingerprints: Array, after_steps: Array | None = None, alpha: float = _ALPHA_TO_WARN) -> Overlap:
        """Count the rows that were training rows, or that the steps make the same as one.

        Without the exact fingerprints, estimate the number from the matches, unless chance can explain those.
        """
        exact = self._exact_fingerprints()
        if exact is not None:
            is_seen = isin_sorted(fingerprints, exact)
            if after_steps is not None:
                is_seen |= isin_sorted(after_steps, exact) & ~_is_blank(after_steps)
            return Overlap(rows=int(is_seen.sum()), is_estimate=False, is_suspect=is_seen)
        rate = self._false_match_rate()
        distinct = sorted_unique(fingerprints)
        if _binomial_tail(int(self.matches(distinct).sum()), len(distinct), rate) >= alpha:
            return Overlap(rows=None, is_estimate=False, is_suspect=np.zeros(len(fingerprints), bool))
        is_match = self.matches(fingerprints)
        estimate = (int(is_match.sum()) - rate * len(fingerprints)) / (1 - rate)
        return Overlap(rows=max(round(estimate), 1), is_estimate=True, is_suspect=is_match)

    def may_be_training_text(self, fingerprints: Array) -> Array:
        """Return whether each text should be treated as a training text."""
        return self.overlap(fingerprints, alpha=_ALPHA_TO_LEAVE_OUT).is_suspect

    def keep_in_cache(self, key: str) -> None:
        """Store the exact fingerprints, if they are known, for the model file that has this key."""
        exact = self._exact_fingerprints()
        if exact is not None:
            cache.store_fingerprints(key, exact.astype(_STORED_TYPE).tobytes())

    def _false_match_rate(self) -> float:
        return 1 - math.prod(1 - len(remainders) / divisor for divisor, remainders in self.remainders)

    def _exact_fingerprints(self) -> Array | None:
        """Return the whole fingerprints, sorted, or None if this computer does not have them."""
        if self.exact is not None:
            return self.exact
        content = cache.fetch_fingerprints(self.cache_key) if self.cache_key else None
        if content is not None:
            return np.frombuffer(content, _STORED_TYPE)
        if self._false_match_rate() < _NEGLIGIBLE_MATCH_RATE:
            whole = [remainders for _, remainders in self.remainders]
            return sorted_unique(np.concatenate([np.zeros(0, np.uint64), *whole]))
        return None


def cache_key_of(steps: str, arrays: dict[str, Array]) -> str:
    """Return the name of a model's fingerprints in the cache, from its recipe and the arrays of its file.

    The name stays the same when the file is moved or copied. The start of each array is enough to tell models apart.
    """
    starts = [arrays[name].flat[: _KEY_BYTES_PER_ARRAY // arrays[name].itemsize].tobytes() for name in sorted(arrays)]
    return cache.short_digest(b"".join([steps.encode(), *starts]))


def _is_blank(after_steps: Array) -> Array:
    """Return whether the steps have emptied each row. Such rows are not copies of each other."""
    return np.asarray(after_steps == fingerprints_of([""])[0])


def _binomial_tail(successes: int, trials: int, rate: float) -> float:
    """Return the chance of this many successes or more. SciPy has it too, but is too slow to import for `eval`."""
    if successes <= trials * rate:
        return 1.0  # the true chance is a half or more, and no caller needs it exactly
    counts = np.arange(1, trials + 1)
    log_combinations = np.cumsum(np.log(trials - counts + 1) - np.log(counts))
    log_chances = log_combinations + counts * math.log(rate) + (trials - counts) * math.log(1 - rate)
    return float(np.exp(log_chances[successes - 1 :]).sum())
