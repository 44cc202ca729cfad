"""Finds the numbers and names, such as 1.5% and Wi-Fi, that `seg` cut into several tokens."""

from collections.abc import Iterable, Iterator

from zhtk.core.unicode import normalize
from zhtk.text.phrases import Phrases


def spans_of_cut_names(names: Iterable[str], tokens: list[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each run of tokens that spells one of the names. The runs do not overlap.

    The caller finds the names in the row's text, since only the text shows which tokens were adjacent.
    """
    cut_names = set(names).difference(tokens)
    if not cut_names:
        return
    previous_end = 0
    for start, end in Phrases(map(_comparable_form, cut_names), spaced=False).spans(
        list(map(_comparable_form, tokens))
    ):
        if start >= previous_end:
            yield start, end
            previous_end = end


def _comparable_form(text: str) -> str:
    """Return the form in which to compare, since `norm` and `lower` may have edited the tokens."""
    return normalize("NFKC", text).lower()
