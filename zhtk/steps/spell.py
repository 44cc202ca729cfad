from zhtk.steps.base import SpacedStep
from zhtk.text.english import LIBRARIES, LONGEST_WORD, is_suspect, word_counts

# Nearly any shorter string is two edits from some word.
_LONG = 7
# Swapped, doubled and undoubled letters are the most common slips.
_SLIP_WEIGHT = 20
# The count of about the 2,500 most frequent words.
_COMMON = 30_000_000


class Spell(SpacedStep):
    """Replace a misspelt English word with the nearest common one: recieve becomes receive.

    A first capital stays. Contractions, acronyms, names such as UKey or MP3, and other scripts are left alone.
    """

    example = "zhtk spell reviews.jsonl"

    def libraries(self) -> list[str]:
        return [*LIBRARIES, "editdistpy"]

    def edit_word(self, word: str, capital: bool) -> str:
        if not 3 <= len(word) <= LONGEST_WORD or not is_suspect(word):
            return word
        edits = 1 if capital or len(word) < _LONG else 2
        # Short unknown words are mostly abbreviations and brands: btw, Asus.
        slips_only = len(word) < (_LONG if capital else 4)
        from zhtk.text.near_words import nearest_words  # with NumPy, which waits for the first misspelling

        weights: dict[str, int] = {}
        for near in nearest_words(word, edits):
            count = word_counts()[near]
            if slips_only and count < _COMMON:
                continue
            if set(near) == set(word):
                weights[near] = count * _SLIP_WEIGHT
            elif not slips_only and near[1:] != word[1:]:  # few people get the first letter wrong
                weights[near] = count
        return max(weights, key=weights.__getitem__, default=word)
