"""Finding phrases in a row of tokens, on token boundaries only."""

from collections.abc import Iterable, Iterator

from zhtk.text.spacing import join_words


class Phrases:
    def __init__(self, phrases: Iterable[str], spaced: bool = True) -> None:
        self._join = join_words if spaced else str.__add__
        self.whole = set(phrases)
        self._follows: dict[str, set[str]] = {}  # for each start of a phrase, the characters that may come next
        for phrase in self.whole:
            for end in range(1, len(phrase)):
                self._follows.setdefault(phrase[:end], set()).update((phrase[end], phrase[end:].lstrip()[:1]))
        self._starts = self.whole.union(self._follows)

    def spans(self, tokens: list[str]) -> Iterator[tuple[int, int]]:
        """For each token that starts a phrase, the start and end of the longest one."""
        whole, starts, follows, count = self.whole, self._starts, self._follows, len(tokens)
        for start, phrase in enumerate(tokens):
            if phrase not in starts:
                continue
            end = start + 1
            longest = end if phrase in whole else 0
            while end < count and tokens[end][:1] in follows.get(phrase, ()):
                phrase = self._join(phrase, tokens[end])
                end += 1
                if phrase in whole:
                    longest = end
            if longest:
                yield start, longest
