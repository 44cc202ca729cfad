"""Which texts a model was trained on, kept so blurred that no single text can be confirmed."""

import math
from dataclasses import dataclass

import numpy as np

from zhtk.core.arrays import Array, distinct_of, is_among

_FALSE_MATCHES = 0.25
_CHANCE = 0.001  # of taking false matches for an overlap


@dataclass(frozen=True)
class SeenTexts:
    """Remainders of fingerprints. Every training text matches, and so does one in four of all other texts."""

    remainders: tuple[tuple[int, Array], ...] = ()  # a divisor and sorted remainders; a student adds its teacher's

    @classmethod
    def of(cls, fingerprints: Array) -> "SeenTexts":
        distinct = distinct_of(fingerprints)
        divisor = math.ceil(len(distinct) / -math.log(1 - _FALSE_MATCHES))
        return cls(((divisor, distinct_of(distinct % np.uint64(divisor))),) if divisor else ())

    def __add__(self, other: "SeenTexts") -> "SeenTexts":
        return SeenTexts(self.remainders + other.remainders)

    def matches(self, fingerprints: Array) -> Array:
        found = np.zeros(len(fingerprints), bool)
        for divisor, remainders in self.remainders:
            found |= is_among(fingerprints % np.uint64(divisor), remainders)
        return found

    def share_seen(self, fingerprints: Array) -> float:
        """An estimate, which is 0 where chance could explain the matches."""
        distinct = distinct_of(fingerprints)
        matching = self.matches(distinct).mean() if len(distinct) else 0.0
        usual = 1 - math.prod(1 - len(remainders) / divisor for divisor, remainders in self.remainders)
        if matching <= usual:
            return 0.0
        # Chernoff's bound on the chance of so many false matches.
        surprise = matching * math.log(matching / max(usual, 1e-30))
        surprise += (1 - matching) * math.log(max(1 - matching, 1e-30) / (1 - usual))
        if len(distinct) * surprise < -math.log(_CHANCE):
            return 0.0
        return max(float((self.matches(fingerprints).mean() - usual) / (1 - usual)), 0.0)

    def suspects(self, fingerprints: Array) -> Array:
        """The texts that match, if there are signs that any was seen."""
        return self.matches(fingerprints) & (self.share_seen(fingerprints) > 0)
