"""Decides whether two texts are the same apart from width, letter case, white space and punctuation."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from zhtk.core.arrays import Array
from zhtk.core.hashing import hash_strings
from zhtk.core.rows import take_items
from zhtk.core.unicode import normalize
from zhtk.text.segmenter import unicode_pattern

# A character to ignore: white space, punctuation other than #, % and ‰, or an invisible character.
# The branches that end in (*SKIP)(*FAIL) are exceptions, which are kept. They are a separator between two digits
# (3,5 or 三、四), a sign or point before a digit (-5 or .5), and the ! of !=.
_IGNORED_CHARACTER = r"""(?V1x)
    (?<=[\d〇一二三四五六七八九十两])
    [\p{P}\p{Sk}~\s] (?=[\d〇一二三四五六七八九十两]) (*SKIP)(*FAIL)
  | [-.:/~] (?=\d) (*SKIP)(*FAIL)
  | ! (?==) (*SKIP)(*FAIL)
  | [[\p{P}\p{Z}\p{Sk}\p{Cf}\p{Cc}\p{Variation_Selector}~|]--[\#%‰]]
"""
# White space before or after punctuation or a symbol, such as both spaces in `3 - 5`.
_SPACE_BESIDE_SYMBOL = r"\s+(?=[\p{P}\p{S}])|(?<=[\p{P}\p{S}])\s+"


def normalised_text_ids(texts: Sequence[str], fingerprints: Array) -> Array:
    """Return an id for each text. Two ids are equal if the texts are equal after `normalised`.

    `fingerprints` holds a rough hash of each text. Only texts that share one need to be normalised, which is slow.
    """
    _, group_of, sizes = np.unique(fingerprints, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(sizes[group_of] > 1)
    text_ids = fingerprints.copy()
    text_ids[repeated] += hash_strings(list(map(normalised, take_items(texts, repeated))))
    return text_ids


def normalised(text: str) -> str:
    """Return the form of a text in which to compare it with others.

    It ignores width, letter case, white space, and punctuation that changes no number.
    """
    plain = text if unicodedata.is_normalized("NFKC", text) else "".join(map(_narrow, text))
    plain = normalize("NFC", plain).lower()
    if " " in plain:
        plain = unicode_pattern(_SPACE_BESIDE_SYMBOL).sub("", " ".join(plain.split()))
    return str(unicode_pattern(_IGNORED_CHARACTER).sub("", plain)) or text.strip()


@lru_cache(maxsize=1 << 14)
def _narrow(character: str) -> str:
    """Return the NFKC form of a character. Raised and circled digits stay, because 10² is not 102."""
    return character if unicodedata.category(character) == "No" else unicodedata.normalize("NFKC", character)
