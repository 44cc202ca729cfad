"""Converts Traditional characters to Simplified ones, and leaves Simplified text as it is.

OpenCC does the conversion. It assumes that its input is Traditional, and would change the 乾 of a name to 干, or the 著
of 张三著 to 着. So it is only given texts that hold a Traditional character, and is not loaded until one may be there.
"""

import re
from functools import cache
from typing import Any

from zhtk.core.han import is_named_cjk

# The encoding GB 2312 has the usual Simplified characters. It has these too, but they nearly always mean that a text
# is Traditional.
_TRADITIONAL_IN_GB2312 = re.compile("[後於麽夥徵]")
# The parts of a text that OpenCC is given. It would change the 么 of a Simplified 什么 to 幺, and it fails on a lone
# surrogate.
_CONVERTIBLE_RUN = re.compile("[^么\ud800-\udfff]+")
# Common spellings of Taiwan and Hong Kong that OpenCC keeps.
_OTHER_VARIANTS = {"妳": "你", "甚么": "什么"}


def simplified(text: str) -> str:
    """Return the text in Simplified characters. It may use the forms of Taiwan or Hong Kong, or mix the scripts."""
    if not _has_traditional(text):
        return text
    return _CONVERTIBLE_RUN.sub(lambda run: _convert(run[0]), text)


def _has_traditional(text: str) -> bool:
    if _TRADITIONAL_IN_GB2312.search(text):
        return True
    # Encoding the whole text is much quicker than looking at each character, and it settles nearly all texts.
    return not _is_in_gb2312(text) and any(map(_is_traditional, text))


def _is_in_gb2312(text: str) -> bool:
    try:
        text.encode("gb2312")
    except UnicodeEncodeError:
        return False
    return True


@cache
def _is_traditional(character: str) -> bool:
    return is_named_cjk(character) and not _is_in_gb2312(character) and _convert(character) != character


def _convert(text: str) -> str:
    for converter in _converters():
        text = converter.convert(text)
    for variant, usual in _OTHER_VARIANTS.items():
        text = text.replace(variant, usual)
    return text


@cache
def _converters() -> list[Any]:
    """Return OpenCC's converters to Simplified characters from those of Taiwan, and from those of Hong Kong."""
    import opencc

    return [opencc.OpenCC("tw2s"), opencc.OpenCC("hk2s")]
