import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from zhtk.core.han import COMMON_HAN
from zhtk.core.options import Settings, repeated
from zhtk.core.rows import Rows
from zhtk.steps.base import EditingStep
from zhtk.text.cut_names import spans_of_cut_names
from zhtk.text.memo import Memo

_ALNUM = "a-zA-Z0-9À-ÖØ-öø-ɏａ-ｚＡ-Ｚ０-９"
# Numbers and names with marks that carry meaning: -500, 1.5%, 2024-01-05, ¥30, C++, Wi-Fi, 〔2019〕.
_MEANINGFUL = re.compile(
    rf"""
    〔\d+〕
    | (?:(?<![{_ALNUM}+\-%])(?<!\d[{COMMON_HAN}])[-+−－±](?=[$¥￥€£]?\d))? (?:[$¥￥€£](?=\d))?
      (?:(?<![\w.])\.(?=\d))?
      [{_ALNUM}]++
      (?: (?: [-_&'’] | \.(?=[a-z\d]) | (?<=\d)[/:：~～．－×*+](?=\d) | (?<=\d),(?=\d{{3}}(?!\d)) ) [{_ALNUM}]++ )*+
      (?: (?<=\d)[%％‰℃°] | (?<=[a-zA-Z])\+\+(?!\+) | (?<=\b[a-zA-Z])[+\#](?![{_ALNUM}])
        | (?<=[^{_ALNUM}][a-zA-Z])[+\#](?![{_ALNUM}]) )?
    """,
    re.VERBOSE,
)
_SUSPECT = re.compile(rf"({_MEANINGFUL.pattern})|(?:[^\w\s]|_)", re.VERBOSE)
# Every such number or name has one of these marks beside a letter or digit, which is far quicker to look for.
_TOUCHING_MARK = re.compile(rf"[-+−－±$¥￥€£._&'’/:：~～．×*,%％‰℃°#〔](?:(?<=[{_ALNUM}].)|[{_ALNUM}\d])")
_LONGEST_NAME = 100
_EMOJI_PARTS = "\u200d\ufe0e\ufe0f\u20e3"


@dataclass
class DesymSettings(Settings):
    keep: list[str] = repeated("marks to leave in", metavar="MARKS")


class Desym(EditingStep):
    """Remove Chinese and Western punctuation and symbols, emoji included.

    Marks that belong to a number or a name stay: 1.5%, -500, 2024-01-05, C++.
    """

    example = "zhtk desym --keep '?？' questions.jsonl"
    settings: DesymSettings

    @cached_property
    def _marks(self) -> Memo[str]:
        return Memo(self._replace_mark)

    def _replace_mark(self, mark: str) -> str:
        if any(mark in kept for kept in self.settings.keep):
            return mark
        if mark in _EMOJI_PARTS:
            return ""
        # A space, because deleting the comma of `1,2` would make twelve.
        return " " if unicodedata.category(mark)[0] in "PS" else mark

    def _replace(self, match: re.Match[str]) -> str:
        return match[1] or self._marks[match[0]]

    def edit(self, text: str) -> str:
        if text.isalnum():
            return text
        edited = _SUSPECT.sub(self._replace, text)
        return text if edited == text else " ".join(edited.split())

    def edit_token(self, token: str) -> list[str]:
        edited = self.edit(token)
        return [token] if edited == token else edited.split()

    def apply(self, rows: Rows) -> Rows:
        if rows.tokens is None:
            return super().apply(rows)
        return Rows(rows.texts, list(map(self._edit_row, rows.texts, rows.tokens)))

    def _edit_row(self, text: str, tokens: list[str]) -> list[str]:
        edited: list[str] = []
        for token in _mend(text, tokens):
            if token.isalnum():  # most are, and this is quicker than looking them up
                edited.append(token)
            else:
                edited += self.edited_tokens[token]
        return edited


def _mend(text: str, tokens: list[str]) -> list[str]:
    """Rejoin the numbers and names that `seg` cut at a mark. Only the text shows what was adjacent."""
    if not _TOUCHING_MARK.search(text):
        return tokens
    marked = {name for name in _MEANINGFUL.findall(text) if not name.isalnum() and len(name) <= _LONGEST_NAME}
    if not marked:
        return tokens
    mended: list[str] = []
    done = 0
    for start, end in spans_of_cut_names(marked, tokens):
        mended += [*tokens[done:start], "".join(tokens[start:end])]
        done = end
    return mended + tokens[done:]
