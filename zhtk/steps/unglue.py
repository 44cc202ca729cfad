import math
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase

from zhtk.steps.base import SpacedStep
from zhtk.text.english import LIBRARIES, LONGEST_WORD, is_suspect, word_counts

# The most that a split may cost, in powers of ten a letter. Names fall into rare scraps, which cost more.
_LIMIT = 1.0
_LIMIT_FOR_NAMES = 0.9
_SHORTEST = 5


class Unglue(SpacedStep):
    """Split English words that run together: thisisatest becomes this is a test.

    Known words, acronyms, names such as UKey or MP3, and other scripts are left alone.
    """

    example = "zhtk unglue reviews.jsonl | zhtk spell"

    def libraries(self) -> list[str]:
        return LIBRARIES

    def edit_token(self, token: str) -> list[str]:
        edited = super().edit_token(token)
        return edited if edited == [token] else " ".join(edited).split()

    def edit_word(self, word: str, capital: bool) -> str:
        if len(word) < _SHORTEST or not is_suspect(word):
            return word
        cost, words = _cheapest_split(word)
        if cost > len(word) * (_LIMIT_FOR_NAMES if capital else _LIMIT):
            return word
        is_one_word = len(word) <= LONGEST_WORD and any(near in word_counts() for near in _variants(word))
        return word if is_one_word else " ".join(words)


def _variants(word: str) -> Iterator[str]:
    """What a single word may have been meant as: iphones, usefull and befor are not two."""
    yield word.removesuffix("s")
    for at in range(1, len(word) + 1):
        if word[at - 1] == word[at : at + 1]:
            yield word[:at] + word[at + 1 :]
        for letter in ascii_lowercase:
            yield word[:at] + letter + word[at:]


def _cheapest_split(letters: str) -> tuple[float, list[str]]:
    """Viterbi's search, in linear time. SymSpell's own takes the fewest words, however unlikely they are."""
    costs = _costs()
    best = [0.0] + [math.inf] * len(letters)
    starts = [0] * len(best)
    for start in range(len(letters)):
        if best[start] == math.inf:
            continue
        for end in range(start + 1, min(start + LONGEST_WORD, len(letters)) + 1):
            cost = best[start] + costs.get(letters[start:end], math.inf)
            if cost < best[end]:
                best[end], starts[end] = cost, start
    words = []
    end = len(letters)
    while end:
        words.append(letters[starts[end] : end])
        end = starts[end]
    return best[-1], words[::-1]


@cache
def _costs() -> dict[str, float]:
    total = sum(word_counts().values())
    return {word: math.log10(total / count) for word, count in word_counts().items()}
