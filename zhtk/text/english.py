"""The English vocabulary of `spell` and `unglue`. Each process loads it when it first meets a word."""

from functools import cache
from importlib.resources import files

from zhtk.runtime.lazy import import_extra
from zhtk.text.scripts import CONTRACTED, EXTRA

LIBRARIES = ["symspellpy", "simplemma"]
LONGEST_WORD = 28


@cache
def word_counts() -> dict[str, int]:
    listed = files(import_extra("symspellpy", EXTRA)) / "frequency_dictionary_en_82_765.txt"
    fields = listed.read_text(encoding="utf-8-sig").split()
    return {word: int(count) for word, count in zip(fields[::2], fields[1::2], strict=True) if word.isalpha()}


def is_suspect(word: str) -> bool:
    """Whether plain lower-case letters spell no known word."""
    if not (word.isascii() and word.isalpha()) or word in word_counts() or CONTRACTED.fullmatch(word):
        return False
    # SymSpell's list lacks many good words, such as favorite.
    return not import_extra("simplemma", EXTRA).is_known(word, "en")
