"""Loads the built-in stop lists that come from libraries, and lists the negations that a stop list should keep."""

import re
from collections.abc import Callable
from typing import NamedTuple

from zhtk.runtime.lazy import import_extra

_CHINESE_NEGATIONS = (
    "不 没 没有 未 无 非 别 勿 莫 否 甭 不是 不能 不会 不要 不用 不必 不可 不可以 不行 不得 不再 不够 不太 "
    "没法 无法 未能 尚未 从未 从不 并不 并非 并没有 决不 绝不 毫不 毫无 沒 沒有 無 別 不會 無法"
)
NEGATIONS = (*_CHINESE_NEGATIONS.split(), "no", "not", "nor", "never", "cannot", "can't", "don't")

# The negations and question words that are taken out of the English list: not, isn't, why, what's.
_ENGLISH_KEPT = r"no|nor|not|cannot|\w+n't|(?:how|what|when|where|which|who|whom|whose|why)(?:'\w+)?"
_ARABIC_NEGATIONS = (
    "لا ولا لات لم ولم لن ما كلا غير دون عدم لكيلا ليس ليسا ليست ليستا ليسوا لست لستم لستما لستن لسن لسنا"
)
_ARABIC_QUESTIONS = "أ ألا هل هلا ماذا بماذا بمن فيم متى أيان أين أنى كيف كم أي اي"
_ARABIC_VOWEL_MARKS = "[\u064b-\u0652]"


class StopList(NamedTuple):
    """Holds a stop list's one-line description, and the function that loads its words."""

    summary: str
    load: Callable[[], set[str]]


def _load_english() -> set[str]:
    # Snowball's short list. The longer ones hold words that decide a class, such as good, best and problem.
    listed = import_extra("stopwords", "english").get_stopwords("en")
    words = {word for word in listed if word and not re.fullmatch(_ENGLISH_KEPT, word)}
    return words | {word.replace("'", "’") for word in words}


def _load_arabic() -> set[str]:
    kept = f"{_ARABIC_NEGATIONS} {_ARABIC_QUESTIONS}".split()
    listed = import_extra("stopwordsiso", "english").stopwords("ar")
    # Only its vowel marks tell "who" from the far more common "from".
    return {word for word in listed if re.sub(_ARABIC_VOWEL_MARKS, "", word) not in kept} - {"مَنْ"}


STOP_LISTS = {
    "english": StopList("English function words, without negations and question words.", _load_english),
    "arabic": StopList("Arabic stop words, without negations and question words.", _load_arabic),
}
