"""Where joined words need a space."""

import re

from zhtk.core.han import FIRST_CJK, UNSPACED

_SPACE_BESIDE_HAN = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def without_han_spaces(texts: list[str]) -> list[str]:
    """Cut texts as they are written again."""
    return [_SPACE_BESIDE_HAN.sub("", text) for text in texts]


def join_words(left: str, right: str) -> str:
    """Words of a spaced script keep a space, so that `a part` never spells `apart`."""
    return f"{left} {right}" if _is_spaced(left[-1:]) and _is_spaced(right[:1]) else left + right


def _is_spaced(character: str) -> bool:
    return character < FIRST_CJK and character.isalnum()


def rejoin(text: str, words: list[str], edited: list[str]) -> str:
    """The text with its words replaced, and the white space that stood between those that stay."""
    if edited == words:
        return text
    parts: list[str] = []
    done = 0
    gap = ""
    was_changed = False
    for word, replacement in zip(words, edited, strict=True):
        start = text.index(word, done)
        gap = gap or text[done:start]
        done = start + len(word)
        if replacement:
            if parts and not gap and (was_changed or replacement != word):
                parts.append(join_words(parts[-1][-1:], replacement)[1:])
            else:
                parts.append(gap + replacement if parts else replacement)
            gap = ""
        was_changed = replacement != word
    return "".join(parts)
