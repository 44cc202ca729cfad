"""Finding and hiding what identifies a person in a text. Amounts, dates and document numbers stay."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from zhtk.text.masking.cues import SERVICE_ACCOUNTS

_NAMED_KINDS = ("PHONE", "ID", "CARD", "EMAIL", "URL", "IP", "USER", "PLATE")
# A handle leaves its @ alone. A word in its place would be read as part of the message, and can change the class.
PLACEHOLDERS = {kind: f"<{kind}>" for kind in _NAMED_KINDS} | {"HANDLE": "@"}

# Full-width letters, digits and the marks within identifiers, but not ，or ？, which end them.
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F) if chr(code).isalnum() or chr(code) in "@.-+/:_()"}
_NARROW |= dict.fromkeys(map(ord, "\u3000\xa0\t\u2009\u202f\u200b\u200c\u200d\u2060\ufeff"), ord(" "))
_NARROW |= dict.fromkeys(map(ord, "‐‑‒–—―−"), ord("-"))
_NOT_NARROW = re.compile(f"[{''.join(map(chr, _NARROW))}]")  # `translate` is slow on a whole Chinese text
_HAN_DIGITS = "零〇一幺二三四五六七八九"
_DIGIT_OR_HAN = rf"[\d{_HAN_DIGITS}]"
_TO_DIGITS = str.maketrans(_HAN_DIGITS, "001123456789")
_THREE_HAN_DIGITS = re.compile(f"[{_HAN_DIGITS}][{_HAN_DIGITS}]{{2}}")
# A mobile number in Han digits, or partly so, and any long run of Han digits.
_SPOKEN_NUMBER = re.compile(
    rf"""(?<!\d) (?=\d{{0,8}}[ -]?[{_HAN_DIGITS}]{{3}}) [1一幺][3-9三四五六七八九] (?:[ -]?{_DIGIT_OR_HAN}){{9}} (?!\d)
    | [{_HAN_DIGITS}] (?:[ -]?[{_HAN_DIGITS}]){{6,}}""",
    re.VERBOSE,
)
_LETTER = "[a-zA-Zａ-ｚＡ-Ｚ]"
_BETWEEN_DIGITS = r"[^\w%]"
# Most texts hold none of these, which are far quicker to look for than the forms themselves: seven digits, three
# after a letter, digits in Han, an @, a part of a link, a WeChat account, or a placeholder in lower case.
_SUSPECT = re.compile(
    rf"""[0-9０-９@＠/／.．?_<微三四五六七八九] (?:
        (?<=\d) (?: (?:(?:{_BETWEEN_DIGITS}{{1,3}}+|_)?\d){{6}} | (?<={_LETTER}\d)(?:{_LETTER}{{0,3}}\d){{2}}
                  | (?<={_LETTER}\W\d)(?:\d{{0,4}}/|(?:{_LETTER}{{0,3}}\d){{2}}) )
      | (?<=[三四五六七八九]) (?: (?:[ -]?{_DIGIT_OR_HAN}){{5}} | (?<={_DIGIT_OR_HAN}{{4}}) )
      | (?<=\W) (?: (?<=[@＠]) | (?<=[:：a-zA-Zａ-ｚＡ-Ｚ][/／]) | (?<=[wWｗＷ]{{3}}[.．])
                     | (?<=\w\.)(?:com|cn|net|org) | (?<=[a-z]\?)\w{{1,30}}= | (?<=<)[a-z]{{2,5}}> )
      | 信.{{0,4}}{_LETTER} | (?<=wxid_)
    )""",
    re.VERBOSE,
)
_LOWERED_PLACEHOLDER = re.compile(f"<({'|'.join(_NAMED_KINDS).lower()})>")
_NAMED_PLACEHOLDER = re.compile(f"<(?:{'|'.join(_NAMED_KINDS)})>")
_ADDRESSEE = re.compile(f"^@(?:{SERVICE_ACCOUNTS})")
_PART = re.compile(r"[a-z]+|\d+|[^\W_]")
_MAX_PASSES = 3


class Identifier(NamedTuple):
    start: int
    end: int
    kind: str


def may_need_masking(text: str) -> bool:
    """Return False for most texts that `masked` would leave as they are, and for no other."""
    return _SUSPECT.search(text) is not None


def masked(text: str, column: str = "") -> str:
    """Return the text with a placeholder, such as <PHONE>, for each identifier. A link keeps its host."""
    if not _SUSPECT.search(text):
        return text
    # A model's recipe is run again on rows that are masked already, so a second pass must change nothing.
    for _ in range(_MAX_PASSES):
        found = find_identifiers(text, column)
        if not found:
            break
        text = with_placeholders(text, found)
    # For the same reason: in `lower | mask`, the second run of `lower` would change the placeholders.
    return _LOWERED_PLACEHOLDER.sub(lambda placeholder: placeholder[0].upper(), text)


def without_identifiers(text: str) -> str:
    """Return the text with its identifiers deleted. A text that holds no other word keeps their placeholders.

    A leading @客服 goes too, with or without a space after it: it says who the message is for, and not what about.
    """
    text = masked(text)
    if text.startswith("@"):
        text = _ADDRESSEE.sub("@", text)
    if "<" not in text:
        return text
    rest, count = _NAMED_PLACEHOLDER.subn(" ", text)
    return " ".join(rest.split()) if count and _PART.search(rest.lower()) else text


def with_placeholders(text: str, identifiers: Iterable[Identifier]) -> str:
    """Return the text with each of these identifiers, which are in order, replaced by its placeholder."""
    pieces, done = [], 0
    for start, end, kind in identifiers:
        pieces += [text[done:start], PLACEHOLDERS[kind]]
        done = end
    return "".join([*pieces, text[done:]])


def narrowed(text: str) -> str:
    """Return a text of the same length with plain digits, letters, spaces and dashes."""
    text = _NOT_NARROW.sub(lambda character: character[0].translate(_NARROW), text)
    if not _THREE_HAN_DIGITS.search(text):
        return text
    return _SPOKEN_NUMBER.sub(lambda number: number[0].translate(_TO_DIGITS), text)


def find_identifiers(text: str, column: str = "") -> list[Identifier]:
    """Return the identifiers in a text, in order. The name of its `column` counts as the words before it."""
    if not _SUSPECT.search(text):
        return []
    # Compiling the patterns takes longer than masking a small file that has no need of them.
    from zhtk.text.masking.forms import find_spans

    return [Identifier(*span) for span in find_spans(narrowed(text), column)]


def identifying_words(text: str, words: Iterable[str]) -> set[str]:
    """Return those of the words cut from a text that are, or hold, a part of one of its identifiers."""
    identifiers = find_identifiers(text)
    if not identifiers:
        return set()
    parts = {part for start, end, _ in identifiers for part in _parts_of(text[start:end])}
    found = set()
    for word in words:
        own = _parts_of(word)
        if own and (parts.issuperset(own) or any(len(part) > 2 and part in parts for part in own)):
            found.add(word)
    return found


def _parts_of(text: str) -> list[str]:
    return _PART.findall(text.translate(_NARROW).lower())
