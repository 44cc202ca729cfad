"""Finding phrases in a row of tokens, on token boundaries only."""

from collections.abc import Iterable, Iterator


class Phrases:
    def __init__(self, phrases: Iterable[str], spaced: bool = True) -> None:
        self._join = join_words if spaced else str.__add__
        self.whole = set(phrases)
        self.prefixes = {phrase[:end] for phrase in self.whole for end in range(1, len(phrase))}

    def spans(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        """For each token that starts a phrase, the start and end of the longest one."""
        whole, prefixes = self.whole, self.prefixes
        for start, phrase in enumerate(tokens):
            end = start + 1
            longest = end if phrase in whole else 0
            while phrase in prefixes and end < len(tokens):
                phrase = self._join(phrase, tokens[end])
                end += 1
                if phrase in whole:
                    longest = end
            if longest:
                yield start, longest


def join_words(left: str, right: str) -> str:
    """Words of a spaced script keep a space, so that `a part` never spells `apart`."""
    return f"{left} {right}" if _is_spaced(left[-1:]) and _is_spaced(right[:1]) else left + right


def _is_spaced(character: str) -> bool:
    return character < "\u2e80" and character.isalnum()
