"""Defines the `stem` step, which cuts words to their stems."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from zhtk.core.errors import UsageError, unknown_name_error
from zhtk.core.options import Settings, option
from zhtk.runtime.lazy import import_extra
from zhtk.steps.base import SpacedStep
from zhtk.text.lovins import iterated_lovins, lovins
from zhtk.text.spaced_languages import ENGLISH_EXTRA, LANGUAGE_NAMES, is_latin

_BUILT_IN_STEMMERS = {"lovins": lovins, "iterated-lovins": iterated_lovins}
# Longer strings are left as they are. They are not words, and iterated-lovins would take quadratic time on them.
_MAX_WORD_LENGTH = 64


@dataclass
class StemSettings(Settings):
    algorithm: Literal["snowball", "porter", "lovins", "iterated-lovins"] = option("snowball", "the stemmer")
    language: str = option("english", "for snowball, a name or code such as arabic or ar", metavar="LANGUAGE")


class Stem(SpacedStep):
    """Cut words to their stems: running becomes run.

    A first capital stays. Acronyms, names such as UKey or MP3, and Chinese are left alone.
    """

    example = "zhtk lower reviews.jsonl | zhtk stem --algorithm porter"
    settings: StemSettings

    def check(self) -> None:
        name_or_code = self.settings.language.lower()
        language = self.settings.language = LANGUAGE_NAMES.get(name_or_code, name_or_code)
        if language == "english":
            return
        if self.settings.algorithm != "snowball":
            raise UsageError(f"{self.settings.algorithm} stems only English. For others, use --algorithm snowball")
        supported = [name for name in import_extra("Stemmer", ENGLISH_EXTRA).algorithms() if "porter" not in name]
        if language not in supported:
            raise unknown_name_error("language", language, supported)

    def libraries(self) -> list[str]:
        return [] if self.settings.algorithm in _BUILT_IN_STEMMERS else ["Stemmer"]

    def edit_token(self, token: str) -> list[str]:
        # At the edge of a token an apostrophe is part of the word. In text it is a quotation mark.
        if "'" in token and token.isascii() and token.replace("'", "a").isalpha():
            return [self.edit_run(token) or token]
        return super().edit_token(token)

    def edit_word(self, word: str, is_capitalised: bool) -> str:
        algorithm, language = self.settings.algorithm, self.settings.language
        if len(word) > _MAX_WORD_LENGTH or (language == "english" and not is_latin(word)):
            return word
        plain = word.replace("’", "'")
        if algorithm in _BUILT_IN_STEMMERS:
            stem = _BUILT_IN_STEMMERS[algorithm](plain)
        else:
            stem = _snowball(language if algorithm == "snowball" else algorithm)(plain)
        return word if stem == plain else stem


@cache
def _snowball(name: str) -> Callable[[str], str]:
    """Return PyStemmer's stemming function for a language, or for "porter".

    Stemmers cannot be pickled, so each process keeps its own here. Their cache is off (size 0), because the step caches
    the stems.
    """
    stem: Callable[[str], str] = import_extra("Stemmer", ENGLISH_EXTRA).Stemmer(name, 0).stemWord
    return stem
