import re
from dataclasses import dataclass
from itertools import chain

from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.steps.base import EditingStep
from zhtk.text.cut_names import spans_of_cut_names
from zhtk.text.scripts import SPACED_ALNUM

_DIGIT = re.compile(r"\d")
_LETTER = re.compile(rf"(?![\d²³¹¼½¾⁰-⁹]){SPACED_ALNUM}")
# A number with its marks, or a name that holds digits. Plain words match too, so that the search steps over them.
_RUN = re.compile(
    rf"""
    (?: (?<!{SPACED_ALNUM}) (?<![-+%％.]) (?=[-+−－±$¥￥€£]{{1,2}}\d|\.\d) [-+−－±]? [$¥￥€£]? \.? )?
    {SPACED_ALNUM}++
    (?: (?: [-_] | (?<=\d)[%％]?[-./:：~～．－×*+٫٬](?=\d) | (?<=\d),(?=\d{{3}}(?!\d)) ) {SPACED_ALNUM}++ )*+
    (?: (?<=\d)[%％‰٪] )?
    """,
    re.VERBOSE,
)
_LONGEST = 64


@dataclass
class NonumSettings(Settings):
    placeholder: str = option("", "put this in the place of each number", metavar="TEXT")


class Nonum(EditingStep):
    """Remove numbers with the marks that belong to them: 1.5%, -500, ¥30, 2024-01-05.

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
            elif edited := _RUN.sub(lambda run: placeholder if _is_number(run[0]) else run[0], piece):
                pieces.append(edited)
        return " ".join(pieces)

    def apply(self, rows: Rows) -> Rows:
        if rows.tokens is None:
            return super().apply(rows)
        return Rows(rows.texts, list(map(self._edit_row, rows.texts, rows.tokens)))

    def _edit_row(self, text: str, tokens: list[str]) -> list[str]:
        if not _DIGIT.search("".join(tokens)):
            return tokens
        edit = self.edited_tokens.__getitem__
        edited = list(map(edit, tokens))
        for start, end in spans_of_cut_names(_runs_with_digits(text), tokens):
            whole = "".join(tokens[start:end])
            kept = edit(whole) if _is_number(whole) else tokens[start:end]
            edited[start:end] = [kept] + [[]] * (end - start - 1)
        return list(chain.from_iterable(edited))


def _is_number(run: str) -> bool:
    return bool(_DIGIT.search(run)) and not _LETTER.search(run)


def _runs_with_digits(text: str) -> list[str]:
    """Return the numbers in the text, and the names that hold a digit."""
    runs = [run for piece in filter(_DIGIT.search, text.split()) for run in _RUN.findall(piece)]
    return [run for run in runs if len(run) <= _LONGEST and _DIGIT.search(run)]
