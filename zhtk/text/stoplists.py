"""The built-in stop lists that come from libraries, less their negations and question words."""

import re
from collections.abc import Callable
from typing import NamedTuple

from zhtk.runtime.lazy import import_extra

_ENGLISH_KEPT = r"no|nor|not|cannot|\w+n't|(?:how|what|when|where|which|who|whom|whose|why)(?:'\w+)?"
_ARABIC_NEGATIONS = (
    "لا ولا لات لم ولم لن ما كلا غير دون عدم لكيلا ليس ليسا ليست ليستا ليسوا لست لستم لستما لستن لسن لسنا"
)
_ARABIC_QUESTIONS = "أ ألا هل هلا ماذا بماذا بمن فيم متى أيان أين أنى كيف كم أي اي"
_ARABIC_VOWEL_MARKS = "[\u064b-\u0652]"


class StopList(NamedTuple):
    summary: str
    load: Callable[[], set[str]]


def _english() -> set[str]:
    # Snowball's short list. The longer ones hold words that decide a class, such as good, best and problem.
    listed = import_extra("stopwords", "english").get_stopwords("en")
    words = {word for word in listed if word and not re.fullmatch(_ENGLISH_KEPT, word)}
    return words | {word.replace("'", "’") for word in words}


def _arabic() -> set[str]:
    kept = f"{_ARABIC_NEGATIONS} {_ARABIC_QUESTIONS}".split()
    listed = import_extra("stopwordsiso", "english").stopwords("ar")
    # Only its vowel marks tell "who" from the far more common "from".
    return {word for word in listed if re.sub(_ARABIC_VOWEL_MARKS, "", word) not in kept} - {"مَنْ"}


STOP_LISTS = {
    "english": StopList("English function words, without negations and question words.", _english),
    "arabic": StopList("Arabic stop words, without negations and question words.", _arabic),
}
