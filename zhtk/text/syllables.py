"""Gives the pinyin syllable of each common Han character, without its tone."""

import unicodedata
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import orjson

from zhtk.core.han import COMMON_HAN

# The combining grave, acute, macron and caron. Translating with this table deletes them, and keeps the dots of ü.
_TONE_MARKS = dict.fromkeys([0x300, 0x301, 0x304, 0x30C])


@cache
def toneless_syllables() -> dict[int, str]:
    """Return the usual syllable of each character in Unicode's basic Han block, by code point.

    This reads pypinyin's table of characters directly. Importing pypinyin would also load its much larger table of
    phrases.
    """
    package = find_spec("pypinyin")
    assert package and package.origin
    readings = orjson.loads((Path(package.origin).parent / "pinyin_dict.json").read_bytes())
    common_points = range(ord(COMMON_HAN[0]), ord(COMMON_HAN[-1]) + 1)
    return {point: _first_without_tone(readings[str(point)]) for point in common_points if str(point) in readings}


@cache
def _first_without_tone(readings: str) -> str:
    """Return the first of a character's readings, without its tone. For "xíng,háng", that is "xing"."""
    return unicodedata.normalize("NFD", readings.partition(",")[0]).translate(_TONE_MARKS)
