from collections.abc import Callable
from functools import cache, partial
from typing import Any

from zhtk.runtime.lazy import import_extra
from zhtk.runtime.memory import without_collecting
from zhtk.steps.base import SpacedStep
from zhtk.text.english import LIBRARIES, LONGEST_WORD, is_suspect, word_counts
from zhtk.text.scripts import EXTRA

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
        weights: dict[str, int] = {}
        for near in _lookup()(word, max_edit_distance=edits):
            if slips_only and near.count < _COMMON:
                continue
            if set(near.term) == set(word):
                weights[near.term] = near.count * _SLIP_WEIGHT
            elif not slips_only and near.term[1:] != word[1:]:  # few people get the first letter wrong
                weights[near.term] = near.count
        return max(weights, key=weights.__getitem__, default=word)


@cache
def _lookup() -> Callable[..., list[Any]]:
    """SymSpell's index takes a second or more to build, so it waits for the first misspelling."""
    library = import_extra("symspellpy", EXTRA)
    distances = library.editdistance
    index = library.SymSpell(distance_comparer=distances.EditDistance(distances.DistanceAlgorithm.DAMERAU_OSA_FAST))
    with without_collecting():
        for word, count in word_counts().items():
            index.create_dictionary_entry(word, count)
    return partial(index.lookup, verbosity=library.Verbosity.CLOSEST)
