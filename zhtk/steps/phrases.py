"""Finding phrases in a row of tokens, on token boundaries only."""

from collections.abc import Iterable, Iterator

from zhtk.spacing import join_words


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
