"""Defines the `nonum` step, which removes numbers or replaces them with a placeholder."""

import re
from dataclasses import dataclass
from itertools import chain

from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.steps.base import EditingStep
from zhtk.text.cut_names import spans_of_cut_names
from zhtk.text.spaced_languages import SPACED_ALNUM

_DIGIT = re.compile(r"\d")
# A letter of a language that is written with spaces: a or é, but not 年, ² or ½.
_LETTER = re.compile(rf"(?![\d²³¹¼½¾⁰-⁹]){SPACED_ALNUM}")
# A number with its symbols (-1.5%, 2024-01-05), or a name with digits (COVID-19). Plain words match too, so that
# the search never starts in the middle of one.
_NUMBER_OR_WORD = re.compile(
    rf"""
    # A sign, a currency or a point may come first: -5, ¥30, .5.
    (?: (?<!{SPACED_ALNUM}) (?<![-+%％.]) (?=[-+−－±$¥￥€£]{{1,2}}\d|\.\d) [-+−－±]? [$¥￥€£]? \.? )?
    {SPACED_ALNUM}++
    # More parts may follow, each after a symbol: COVID-19, 12:30, 5%-10%, 1,000.
    (?: (?: [-_] | (?<=\d)[%％]?[-./:：~～．－×*+٫٬](?=\d) | (?<=\d),(?=\d{{3}}(?!\d)) ) {SPACED_ALNUM}++ )*+
    (?: (?<=\d)[%％‰٪] )?
    """,
    re.VERBOSE,
)
_MAX_NAME_LENGTH = 64  # a longer number or name is not looked for across several tokens


@dataclass
class NonumSettings(Settings):
    placeholder: str = option("", "put this in the place of each number", metavar="TEXT")


class Nonum(EditingStep):
    """Remove numbers with the symbols that belong to them: 1.5%, -500, ¥30, 2024-01-05.

    2024年 becomes 年. Names such as iPhone15, 5G and COVID-19 stay, and so do Han numerals.
    """

    example = "zhtk seg questions.jsonl | zhtk nonum --placeholder NUM"
    settings: NonumSettings

    def edit(self, text: str) -> str:
        if not _DIGIT.search(text):
            return text
        placeholder = self.settings.placeholder
        pieces = []
        for piece in text.split(" "):
            if piece.isalpha() or not _DIGIT.search(piece):
                pieces.append(piece)
            elif edited := _NUMBER_OR_WORD.sub(lambda match: placeholder if _is_number(match[0]) else match[0], piece):
                pieces.append(edited)
        return " ".join(pieces)

    def apply(self, rows: Rows) -> Rows:
        if rows.tokens is None:
            return super().apply(rows)
        return Rows(rows.texts, list(map(self._edit_row, rows.texts, rows.tokens)))

    def _edit_row(self, text: str, tokens: list[str]) -> list[str]:
        """Return a row's tokens without numbers. A number or name that `seg` cut up is judged as a whole."""
        if not _DIGIT.search("".join(tokens)):
            return tokens
        edit = self.edited_tokens.__getitem__
        # For each token, the list of tokens that replace it.
        edited = list(map(edit, tokens))
        for start, end in spans_of_cut_names(_numbers_and_names(text), tokens):
            whole = "".join(tokens[start:end])
            kept = edit(whole) if _is_number(whole) else tokens[start:end]
            # The first token takes the whole result and the others become empty, so that no index moves.
            edited[start] = kept
            for index in range(start + 1, end):
                edited[index] = []
        return list(chain.from_iterable(edited))


def _is_number(word: str) -> bool:
    return bool(_DIGIT.search(word)) and not _LETTER.search(word)


def _numbers_and_names(text: str) -> list[str]:
    """Return the numbers in the text, and the names that hold a digit."""
    words = [word for piece in filter(_DIGIT.search, text.split()) for word in _NUMBER_OR_WORD.findall(piece)]
    return [word for word in words if len(word) <= _MAX_NAME_LENGTH and _DIGIT.search(word)]
