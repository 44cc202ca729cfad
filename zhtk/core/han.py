"""Defines what counts as a Han character. Each range goes inside the `[...]` of a regular expression.

Use `HAN` in new code. The other definitions decide what steps write and which n-grams a model keeps, so changing any of
them would change the predictions of saved models.
"""

import unicodedata

# Han characters, with the rare ones of Unicode's extension blocks.
HAN = "\u3400-\u9fff\U00020000-\U0003ffff"

# Unicode's basic block of Han characters, which contains nearly all the Han characters that people type.
COMMON_HAN = "\u4e00-\u9fff"

# The part of the basic block that jieba can cut into words.
JIEBA_HAN = "\u4e00-\u9fd5"

# Han, kana and Hangul, with their punctuation. The steps for English do not change these characters.
CJK = "\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"

# The first CJK character. Latin, Greek, Cyrillic, Arabic and the like all come before it.
FIRST_CJK = "\u2e80"

# `FIRST_CJK` and nearly all the characters after it: CJK, and also full-width forms and emoji.
WIDE = f"{FIRST_CJK}-\U0003ffff"

# The wide characters that are written with no spaces between words. Hangul is not among them.
UNSPACED = f"{FIRST_CJK}-\ua4cf\uf900-\U0003ffff"


def is_named_cjk(character: str) -> bool:
    """Return whether the character's Unicode name begins with CJK. This is true of Han characters and radicals."""
    return unicodedata.name(character, "").startswith("CJK")


def is_han_in_ngrams(character: str) -> bool:
    """Return whether n-grams treat the character as Han. An unnamed character counts: it may be newly added Han."""
    return character in "〇々" or unicodedata.name(character, "CJK").startswith("CJK")
