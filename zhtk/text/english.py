"""Provides the English vocabulary of `spell`, `unglue` and `lemma`. Each process loads it on first use."""

from functools import cache
from importlib.resources import files

from zhtk.runtime.lazy import import_extra
from zhtk.text.spaced_languages import CONTRACTION, ENGLISH_EXTRA

ENGLISH_LIBRARIES = ["symspellpy", "simplemma"]
MAX_WORD_LENGTH = 28  # a longer string is never taken for one word


@cache
def word_counts() -> dict[str, int]:
    """Return how often each English word occurs, according to SymSpell's frequency list."""
    path = files(import_extra("symspellpy", ENGLISH_EXTRA)) / "frequency_dictionary_en_82_765.txt"
    fields = path.read_text(encoding="utf-8-sig").split()
    return {word: int(count) for word, count in zip(fields[::2], fields[1::2], strict=True) if word.isalpha()}


def is_unknown_word(word: str) -> bool:
    """Return whether a lower-case word has only ASCII letters, and is in no English dictionary."""
    if not (word.isascii() and word.isalpha()) or word in word_counts() or CONTRACTION.fullmatch(word):
        return False
    # SymSpell's list lacks many good words, such as favorite.
    return not import_extra("simplemma", ENGLISH_EXTRA).is_known(word, "en")
