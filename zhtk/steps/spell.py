"""Defines the `spell` step, which corrects English spelling."""

from zhtk.steps.base import SpacedStep
from zhtk.text.english import ENGLISH_LIBRARIES, MAX_WORD_LENGTH, is_unknown_word, word_counts

# A shorter word may have only one edit, because nearly any short string is two edits from some word.
_MIN_LENGTH_FOR_TWO_EDITS = 7
# How strongly to prefer a candidate that uses the same letters. The most common typos swap two letters, double one,
# or leave out one of a pair.
_SAME_LETTERS_WEIGHT = 20
# A word is common if `word_counts` gives it at least this count. About 2,500 words are.
_MIN_COMMON_COUNT = 30_000_000


class Spell(SpacedStep):
    """Replace a misspelt English word with the nearest common one: recieve becomes receive.

    A first capital stays. Contractions, acronyms, names such as UKey or MP3, and other scripts are left alone.
    """

    example = "zhtk spell reviews.jsonl"

    def libraries(self) -> list[str]:
        return [*ENGLISH_LIBRARIES, "editdistpy"]

    def edit_word(self, word: str, is_capitalised: bool) -> str:
        if not 3 <= len(word) <= MAX_WORD_LENGTH or not is_unknown_word(word):
            return word
        max_edits = 1 if is_capitalised or len(word) < _MIN_LENGTH_FOR_TWO_EDITS else 2
        # Short unknown words are mostly abbreviations and brands, such as btw and Asus. Correct one only to a
        # common word with the same letters.
        is_cautious = len(word) < (_MIN_LENGTH_FOR_TWO_EDITS if is_capitalised else 4)
        from zhtk.text.near_words import nearest_words  # imported late, because it loads NumPy

        weights: dict[str, int] = {}
        for candidate in nearest_words(word, max_edits):
            count = word_counts()[candidate]
            if is_cautious and count < _MIN_COMMON_COUNT:
                continue
            if set(candidate) == set(word):
                weights[candidate] = count * _SAME_LETTERS_WEIGHT
            elif not is_cautious and candidate[1:] != word[1:]:  # few people get the first letter wrong
                weights[candidate] = count
        return max(weights, key=weights.__getitem__, default=word)
