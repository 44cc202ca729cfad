"""Defines what counts as a Han character. Each range goes inside the `[...]` of a regular expression.

Use `HAN` in new code. The other definitions decide what steps write and which n-grams a model keeps, so changing
one would change the predictions of saved models.
"""

import unicodedata

# Han characters, with the rare ones of Unicode's extension blocks.
HAN = "\u3400-\u9fff\U00020000-\U0003ffff"

# Unicode's basic block of Han characters, which holds nearly all that people type.
COMMON_HAN = "\u4e00-\u9fff"

# The part of the basic block that jieba can cut into words.
JIEBA_HAN = "\u4e00-\u9fd5"

# Han, kana and Hangul, with their punctuation. The steps for English leave these alone.
CJK = "\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"

# The first CJK character. Latin, Greek, Cyrillic, Arabic and the like all come before it.
FIRST_CJK = "\u2e80"

# That character and nearly all after it: CJK, and also full-width forms and emoji.
WIDE = f"{FIRST_CJK}-\U0003ffff"

# Those of the wide characters that are written with no spaces between words. Hangul is not among them.
UNSPACED = f"{FIRST_CJK}-\ua4cf\uf900-\U0003ffff"


def is_named_cjk(character: str) -> bool:
    """Return whether Unicode's name for the character begins with CJK, as those of Han characters and radicals do."""
    return unicodedata.name(character, "").startswith("CJK")


def is_han_in_ngrams(character: str) -> bool:
    """Return whether n-grams treat the character as Han. One without a name may be Han of a newer Unicode."""
    return character in "〇々" or unicodedata.name(character, "CJK").startswith("CJK")
