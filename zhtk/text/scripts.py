"""The words and languages of English and other spaced scripts."""

import re

from zhtk.core.han import CJK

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

SPACED_ALNUM = rf"[^\W_{CJK}]"
HAS_SPACED = re.compile(SPACED_ALNUM)
HAS_CJK = re.compile(f"[{CJK}]")
# Addresses and identifiers match whole, so that no part of one passes for a word.
RUN = rf"""(?V1x)
    (?:https?://|www\.) [!-~]++
  | (?<![a-zA-Z0-9_.+\-]) [a-zA-Z0-9_.+\-]++ @ [a-zA-Z0-9_.\-]++
  | [\w--[{CJK}]]++ (?: ['’] [\w--[{CJK}]]++ )*+
"""
WORD = r"[\p{L}\p{M}\u200c'’]+"


def is_latin(word: str) -> bool:
    return word.isascii() or max(word.replace("’", "'")) < "\u0250"
