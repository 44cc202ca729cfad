"""Tells whether texts were among a model's training rows.

A model file holds fingerprints so blurred that no single text can be confirmed from them. The exact fingerprints
stay on the computer that trained the model, in the user's cache.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from zhtk.core.arrays import Array, distinct_of, is_among
from zhtk.core.hashing import fingerprints as fingerprints_of
from zhtk.io.files import cache

_FALSE_MATCHES = 0.25
_NO_FALSE_MATCHES = 1e-9  # below this rate of false matches, the remainders are the whole fingerprints
# The chances of taking false matches for an overlap. A warning costs less than leaving a quarter of the rows out.
_ALPHA_TO_WARN = 0.02
_ALPHA_TO_LEAVE_OUT = 0.001
_KEY_BYTES = 4096  # of each of the model's arrays
_STORED_TYPE = "<u8"


class Overlap(NamedTuple):
    """How many of some rows were also training rows."""

    rows: int | None  # None if the model cannot tell
    is_estimate: bool
    is_suspect: Array  # for each row. With an estimate, this flags the training rows and a quarter of the others


@dataclass(frozen=True)
class SeenTexts:
    """Remainders of fingerprints. Every training text matches, and so does one in four of all other texts."""

    remainders: tuple[tuple[int, Array], ...] = ()  # a divisor and sorted remainders; a student adds its teacher's
    exact: Array | None = None  # the sorted, whole fingerprints, while the model is in the process that trained it
    cache_key: str | None = None  # under which the cache may hold them, once the model has been loaded from a file

    @classmethod
    def of(cls, fingerprints: Array, after_steps: Array | None = None) -> "SeenTexts":
        """Return the record of these training rows, from their fingerprints before and after the steps."""
        distinct = distinct_of(fingerprints)
        divisor = math.ceil(len(distinct) / -math.log(1 - _FALSE_MATCHES))
        remainders = ((divisor, distinct_of(distinct % np.uint64(divisor))),) if divisor else ()
        if after_steps is None:
            return cls(remainders, distinct)
        return cls(remainders, distinct_of(np.append(distinct, after_steps[~_is_blank(after_steps)])))

    def __add__(self, other: "SeenTexts") -> "SeenTexts":
        ours, theirs = self._exact_fingerprints(), other._exact_fingerprints()
        exact = None if ours is None or theirs is None else distinct_of(np.append(ours, theirs))
        return SeenTexts(self.remainders + other.remainders, exact)

    def __getstate__(self) -> dict[str, Any]:
        """Leave the exact fingerprints out of a pickle, which may be shared as a model file is."""
        return vars(replace(self, exact=None))

    def matches(self, fingerprints: Array) -> Array:
        """Return whether each text matches the blurred fingerprints."""
        found = np.zeros(len(fingerprints), bool)
        for divisor, remainders in self.remainders:
            found |= is_among(fingerprints % np.uint64(divisor), remainders)
        return found

    def overlap(self, fingerprints: Array, after_steps: Array | None = None, alpha: float = _ALPHA_TO_WARN) -> Overlap:
        """Count the rows that were training rows, or that the steps make the same as one.

        Without the exact fingerprints, estimate the number from the matches, unless chance can explain those.
        """
        exact = self._exact_fingerprints()
        if exact is not None:
            is_seen = is_among(fingerprints, exact)
            if after_steps is not None:
                is_seen |= is_among(after_steps, exact) & ~_is_blank(after_steps)
            return Overlap(int(is_seen.sum()), False, is_seen)
        rate, distinct = self._false_match_rate(), distinct_of(fingerprints)
        if _binomial_tail(int(self.matches(distinct).sum()), len(distinct), rate) >= alpha:
            return Overlap(None, False, np.zeros(len(fingerprints), bool))
        is_match = self.matches(fingerprints)
        estimate = (int(is_match.sum()) - rate * len(fingerprints)) / (1 - rate)
        return Overlap(max(round(estimate), 1), True, is_match)

    def suspects(self, fingerprints: Array) -> Array:
        """Return whether each text should be treated as a training text."""
        return self.overlap(fingerprints, alpha=_ALPHA_TO_LEAVE_OUT).is_suspect

    def keep_in_cache(self, key: str) -> None:
        """Store the exact fingerprints, if they are known, for the model file that has this key."""
        exact = self._exact_fingerprints()
        if exact is not None:
            cache.keep_fingerprints(key, exact.astype(_STORED_TYPE).tobytes())

    def _false_match_rate(self) -> float:
        return 1 - math.prod(1 - len(remainders) / divisor for divisor, remainders in self.remainders)

    def _exact_fingerprints(self) -> Array | None:
        if self.exact is not None:
            return self.exact
        content = cache.fetch_fingerprints(self.cache_key) if self.cache_key else None
        if content is not None:
            return np.frombuffer(content, _STORED_TYPE)
        if self._false_match_rate() < _NO_FALSE_MATCHES:
            whole = [remainders for _, remainders in self.remainders]
            return distinct_of(np.concatenate([np.zeros(0, np.uint64), *whole]))
        return None


def cache_key_of(steps: str, arrays: dict[str, Array]) -> str:
    """Return the name of a model's fingerprints in the cache, from its recipe and the arrays of its file.

    The name stays the same when the file is moved or copied. The start of each array is enough to tell models apart.
    """
    starts = [arrays[name].flat[: _KEY_BYTES // arrays[name].itemsize].tobytes() for name in sorted(arrays)]
    return cache.digest_of(b"".join([steps.encode(), *starts]))


def _is_blank(after_steps: Array) -> Array:
    """Return whether the steps have emptied each row. Such rows are not copies of each other."""
    return np.asarray(after_steps == fingerprints_of([""])[0])


def _binomial_tail(successes: int, trials: int, rate: float) -> float:
    """Return the chance of this many successes or more. SciPy has it too, but is too slow to import for `eval`."""
    if successes <= trials * rate:
        return 1.0  # it is a half or more, which no caller needs to know better
    counts = np.arange(1, trials + 1)
    log_ways = np.cumsum(np.log(trials - counts + 1) - np.log(counts))
    log_chances = log_ways + counts * math.log(rate) + (trials - counts) * math.log(1 - rate)
    return float(np.exp(log_chances[successes - 1 :]).sum())
