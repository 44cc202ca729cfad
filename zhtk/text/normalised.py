"""When two texts say the same."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import hash_strings
from zhtk.core.rows import taken
from zhtk.core.unicode import normalize
from zhtk.text.segmenter import unicode_pattern

# What carries no meaning: white space and punctuation, but for signs, and marks between or just before numbers.
_MEANINGLESS = r"""(?V1x)
    (?<=[\d〇一二三四五六七八九十两])
    [\p{P}\p{Sk}~\s] (?=[\d〇一二三四五六七八九十两]) (*SKIP)(*FAIL)
  | [-.:/~] (?=\d) (*SKIP)(*FAIL)
  | ! (?==) (*SKIP)(*FAIL)
  | [[\p{P}\p{Z}\p{Sk}\p{Cf}\p{Cc}\p{Variation_Selector}~|]--[\#%‰]]
"""
_SPACED_MARK = r"\s+(?=[\p{P}\p{S}])|(?<=[\p{P}\p{S}])\s+"


def equal_texts(texts: Sequence[str], fingerprints: Array) -> Array:
    """A number for each text, equal where `normalised` is. Only texts that share a fingerprint need the slow test."""
    _, group_of, sizes = np.unique(fingerprints, return_inverse=True, return_counts=True)
    repeated, numbers = np.flatnonzero(sizes[group_of] > 1), fingerprints.copy()
    numbers[repeated] += hash_strings(list(map(normalised, taken(texts, repeated))))
    return numbers


def normalised(text: str) -> str:
    """Equal for texts that differ only in width, letter case, white space, or punctuation that changes no number."""
    plain = text if unicodedata.is_normalized("NFKC", text) else "".join(map(_narrow, text))
    plain = normalize("NFC", plain).lower()
    if " " in plain:
        plain = unicode_pattern(_SPACED_MARK).sub("", " ".join(plain.split()))
    return str(unicode_pattern(_MEANINGLESS).sub("", plain)) or text.strip()


@lru_cache(maxsize=1 << 14)
def _narrow(character: str) -> str:
    """Raised and circled digits stay: 10² is not 102."""
    return character if unicodedata.category(character) == "No" else unicodedata.normalize("NFKC", character)
