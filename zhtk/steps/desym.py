"""Defines the `desym` step, which removes punctuation and symbols."""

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

# Latin letters and digits, also with accents or in full width.
_ALNUM = "a-zA-Z0-9À-ÖØ-öø-ɏａ-ｚＡ-Ｚ０-９"
# A number or a name, with the symbols that belong to it: -500, 1.5%, 2024-01-05, ¥30, C++, Wi-Fi, 〔2019〕.
_NUMBER_OR_NAME = re.compile(
    rf"""
    〔\d+〕  # the year in the number of an official document
      # A sign, a currency or a point may come first: -5, ¥30, .5. The dash in 3月-5月 is not a sign.
    | (?:(?<![{_ALNUM}+\-%])(?<!\d[{COMMON_HAN}])[-+−－±](?=[$¥￥€£]?\d))? (?:[$¥￥€£](?=\d))?
      (?:(?<![\w.])\.(?=\d))?
      [{_ALNUM}]++
      # More parts may follow, each after a symbol: Wi-Fi, node.js, 12:30, 1,000.
      (?: (?: [-_&'’] | \.(?=[a-z\d]) | (?<=\d)[/:：~～．－×*+](?=\d) | (?<=\d),(?=\d{{3}}(?!\d)) ) [{_ALNUM}]++ )*+
      # A unit or a suffix may come last: 5%, 30℃, C++, A+.
      (?: (?<=\d)[%％‰℃°] | (?<=[a-zA-Z])\+\+(?!\+) | (?<=\b[a-zA-Z])[+\#](?![{_ALNUM}])
        | (?<=[^{_ALNUM}][a-zA-Z])[+\#](?![{_ALNUM}]) )?
    """,
    re.VERBOSE,
)
# A number or name to keep (group 1), or else one symbol. In `1.5%!` it matches `1.5%` and then `!`.
_NAME_OR_SYMBOL = re.compile(rf"({_NUMBER_OR_NAME.pattern})|(?:[^\w\s]|_)", re.VERBOSE)
# A symbol beside a letter or digit, such as the dash in Wi-Fi. This is a quick test: a text without one has nothing
# to rejoin.
_SYMBOL_BESIDE_ALNUM = re.compile(rf"[-+−－±$¥￥€£._&'’/:：~～．×*,%％‰℃°#〔](?:(?<=[{_ALNUM}].)|[{_ALNUM}\d])")
_MAX_NAME_LENGTH = 100  # a longer number or name is not rejoined
_EMOJI_PARTS = "\u200d\ufe0e\ufe0f\u20e3"  # the joiner, the two variation selectors, and the keycap


@dataclass
class DesymSettings(Settings):
    keep: list[str] = repeated("symbols to keep", metavar="SYMBOLS")


class Desym(EditingStep):
    """Remove Chinese and Western punctuation and symbols, emoji included.

    Symbols that belong to a number or a name stay: 1.5%, -500, 2024-01-05, C++.
    """

    example = "zhtk desym --keep '?？' questions.jsonl"
    settings: DesymSettings

    @cached_property
    def _replacements(self) -> Memo[str]:
        return Memo(self._replace_symbol)

    def _replace_symbol(self, symbol: str) -> str:
        """Return what replaces one character: itself, a space or nothing."""
        if any(symbol in kept for kept in self.settings.keep):
            return symbol
        if symbol in _EMOJI_PARTS:
            return ""
        # Punctuation (P) and symbols (S) become a space, because deleting the comma of `1,2` would make 12.
        return " " if unicodedata.category(symbol)[0] in "PS" else symbol

    def _replace_match(self, match: re.Match[str]) -> str:
        return match[1] or self._replacements[match[0]]

    def edit(self, text: str) -> str:
        if text.isalnum():
            return text
        edited = _NAME_OR_SYMBOL.sub(self._replace_match, text)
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
        for token in _rejoin_names(text, tokens):
            if token.isalnum():  # most are, and this is quicker than looking them up
                edited.append(token)
            else:
                edited += self.edited_tokens[token]
        return edited


def _rejoin_names(text: str, tokens: list[str]) -> list[str]:
    """Return the tokens, with each number or name that `seg` cut at a symbol joined into one token again.

    The text is needed because only it shows which tokens were adjacent.
    """
    if not _SYMBOL_BESIDE_ALNUM.search(text):
        return tokens
    names = {name for name in _NUMBER_OR_NAME.findall(text) if not name.isalnum() and len(name) <= _MAX_NAME_LENGTH}
    if not names:
        return tokens
    rejoined: list[str] = []
    previous_end = 0
    for start, end in spans_of_cut_names(names, tokens):
        rejoined += [*tokens[previous_end:start], "".join(tokens[start:end])]
        previous_end = end
    return rejoined + tokens[previous_end:]
