"""Defines the `unglue` step, which splits English words that run together."""

import math
from collections.abc import Iterator
from functools import cache
from string import ascii_lowercase

from zhtk.steps.base import SpacedStep
from zhtk.text.english import ENGLISH_LIBRARIES, MAX_WORD_LENGTH, is_unknown_word, word_counts

# A split is accepted only up to this cost per letter. A word's cost is -log10 of its probability. Names split into
# rare fragments, which cost more, so the limit is stricter for a word with a first capital.
_MAX_COST_PER_LETTER = 1.0
_MAX_COST_PER_LETTER_OF_NAME = 0.9
_MIN_LENGTH = 5  # shorter words are never split


class Unglue(SpacedStep):
    """Split English words that run together: thisisatest becomes this is a test.

    Known words, acronyms, names such as UKey or MP3, and other scripts are left alone.
    """

    example = "zhtk unglue reviews.jsonl | zhtk spell"

    def libraries(self) -> list[str]:
        return ENGLISH_LIBRARIES

    def edit_token(self, token: str) -> list[str]:
        edited = super().edit_token(token)
        return edited if edited == [token] else " ".join(edited).split()

    def edit_word(self, word: str, is_capitalised: bool) -> str:
        if len(word) < _MIN_LENGTH or not is_unknown_word(word):
            return word
        cost, words = _cheapest_split(word)
        if cost > len(word) * (_MAX_COST_PER_LETTER_OF_NAME if is_capitalised else _MAX_COST_PER_LETTER):
            return word
        is_one_word = len(word) <= MAX_WORD_LENGTH and any(
            correction in word_counts() for correction in _single_word_corrections(word)
        )
        return word if is_one_word else " ".join(words)


def _single_word_corrections(word: str) -> Iterator[str]:
    """Yield the word without a final s, without a doubled letter, or with one more letter.

    If one of these is a known word, the word is not split. So iphones, usefull and befor stay whole.
    """
    yield word.removesuffix("s")
    for index in range(1, len(word) + 1):
        if word[index - 1] == word[index : index + 1]:
            yield word[:index] + word[index + 1 :]
        for letter in ascii_lowercase:
            yield word[:index] + letter + word[index:]


def _cheapest_split(letters: str) -> tuple[float, list[str]]:
    """Return the cost and the words of the most probable split. The cost is infinite if there is none.

    This is the Viterbi algorithm, in linear time. SymSpell's own search takes the fewest words, however unlikely they
    are.
    """
    costs = _word_costs()
    # For each prefix of the letters: the cost of its best split, and where the last word of that split starts.
    best_costs = [0.0] + [math.inf] * len(letters)
    word_starts = [0] * len(best_costs)
    for start in range(len(letters)):
        if best_costs[start] == math.inf:
            continue
        for end in range(start + 1, min(start + MAX_WORD_LENGTH, len(letters)) + 1):
            cost = best_costs[start] + costs.get(letters[start:end], math.inf)
            if cost < best_costs[end]:
                best_costs[end] = cost
                word_starts[end] = start
    words = []
    end = len(letters)
    while end:
        words.append(letters[word_starts[end] : end])
        end = word_starts[end]
    return best_costs[-1], words[::-1]


@cache
def _word_costs() -> dict[str, float]:
    """Return -log10 of the probability of each English word."""
    total = sum(word_counts().values())
    return {word: math.log10(total / count) for word, count in word_counts().items()}
