"""What the steps for English and other spaced scripts share."""

import re
from functools import cached_property
from importlib.util import find_spec

from zhtk.lazy import import_extra
from zhtk.rows import Rows
from zhtk.steps.base import EditingStep, Memo
from zhtk.text.segmenter import unicode_pattern

EXTRA = "english"

# Snowball names languages and simplemma has ISO codes. Users may give either.
_LANGUAGES = """arabic:ar armenian:hy basque:eu catalan:ca czech:cs danish:da dutch:nl english:en esperanto:eo
    estonian:et finnish:fi french:fr german:de greek:el hindi:hi hungarian:hu indonesian:id irish:ga italian:it
    lithuanian:lt nepali:ne norwegian:nb persian:fa polish:pl portuguese:pt romanian:ro russian:ru spanish:es
    swedish:sv tamil:ta turkish:tr yiddish:yi"""
LANGUAGE_CODES = dict(pair.split(":") for pair in _LANGUAGES.split())
LANGUAGE_NAMES = {code: name for name, code in LANGUAGE_CODES.items()}

# What `seg` or a hasty typist leaves of a contraction. Editing `isn` or `dont` would lose the negation.
CONTRACTED = re.compile(
    "(?:ai|are|ca|could|dare|did|do|does|had|has|have|is|might|must|need|ought|sha|should|was|were|wo|would)nt?"
    "|cannot|ll|re|ve|[dmst]|i(?:m|ve)|(?:you|they)(?:d|ll|re|ve)|(?:he|she|that|there|what)s"
)

_CJK = "\u2e80-\ud7ff\uf900-\ufaff\U00020000-\U0003ffff"
SPACED_ALNUM = rf"[^\W_{_CJK}]"
_HAS_SPACED = re.compile(SPACED_ALNUM)
_HAS_CJK = re.compile(f"[{_CJK}]")
# Addresses and identifiers match whole, so that no part of one passes for a word.
_RUN = rf"""(?V1x)
    (?:https?://|www\.) [!-~]++
  | (?<![a-zA-Z0-9_.+\-]) [a-zA-Z0-9_.+\-]++ @ [a-zA-Z0-9_.\-]++
  | [\w--[{_CJK}]]++ (?: ['’] [\w--[{_CJK}]]++ )*+
"""
_WORD = r"[\p{L}\p{M}\u200c'’]+"


class SpacedStep(EditingStep):
    """Edits words in lower case or with one capital. Acronyms, names such as UKey or MP3, and Chinese stay."""

    def libraries(self) -> list[str]:
        """The modules of the extra that the step needs."""
        raise NotImplementedError

    def edit_word(self, word: str, capital: bool) -> str:
        """What a word becomes, both in lower case. `capital` says that it was written as a name may be."""
        raise NotImplementedError

    def apply(self, rows: Rows) -> Rows:
        # Fail on the first row, not on the first English one, yet load nothing for Chinese.
        for module in self.libraries():
            if not find_spec(module):
                import_extra(module, EXTRA)
        return super().apply(rows)

    def edit(self, text: str) -> str:
        if not _HAS_SPACED.search(text):
            return text
        # What lies between spaces repeats so often that most of it never meets the pattern.
        edit = self._pieces.__getitem__
        return "\n".join([" ".join(map(edit, line.split(" "))) for line in text.split("\n")])

    def edit_token(self, token: str) -> list[str]:
        return [token] if _HAS_CJK.search(token) else super().edit_token(token)

    @cached_property
    def _pieces(self) -> Memo[str]:
        return Memo(self._edit_piece)

    @cached_property
    def _runs(self) -> Memo[str]:
        return Memo(self.edit_run)

    def _edit_piece(self, piece: str) -> str:
        runs = self._runs
        if piece.isascii() and piece.isalnum():
            return runs[piece]
        edited: str = unicode_pattern(_RUN).sub(lambda run: runs[run[0]], piece)
        return edited

    def edit_run(self, run: str) -> str:
        word = run.lower()
        capital = word != run
        if capital and (len(run) == 1 or run != word.capitalize()):
            return run
        if not (run.isalpha() or unicode_pattern(_WORD).fullmatch(run)):
            return run
        edited = self.edit_word(word, capital)
        return run if edited == word else edited.capitalize() if capital else edited


def is_latin(word: str) -> bool:
    return word.isascii() or max(word.replace("’", "'")) < "\u0250"
