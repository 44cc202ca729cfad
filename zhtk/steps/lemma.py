"""Defines the `lemma` step, which puts words in their dictionary form with simplemma."""

from dataclasses import dataclass

from zhtk.core.errors import unknown_name_error
from zhtk.core.options import Settings, option
from zhtk.runtime.lazy import import_extra
from zhtk.steps.base import SpacedStep
from zhtk.text.english import ENGLISH_LIBRARIES, word_counts
from zhtk.text.spaced_languages import CONTRACTION, ENGLISH_EXTRA, LANGUAGE_CODES, LANGUAGE_NAMES, is_latin

_MAX_WORD_LENGTH = 64  # longer words are left as they are


@dataclass
class LemmaSettings(Settings):
    language: str = option("english", "a name or code, such as german or de", metavar="LANGUAGE")


class Lemma(SpacedStep):
    """Put words in their dictionary form: mice becomes mouse, and was becomes be.

    A first capital stays. Contractions, acronyms, names such as UKey or MP3, and Chinese are left alone.
    """

    example = "zhtk lemma reviews.jsonl"
    settings: LemmaSettings

    def check(self) -> None:
        name_or_code = self.settings.language.lower()
        language = self.settings.language = LANGUAGE_NAMES.get(name_or_code, name_or_code)
        if language == "english":
            return
        import_extra("simplemma", ENGLISH_EXTRA)
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        supported = sorted(LANGUAGE_NAMES.get(code, code) for code in SUPPORTED_LANGUAGES)
        if language not in supported:
            raise unknown_name_error("language", language, supported)

    def libraries(self) -> list[str]:
        return ENGLISH_LIBRARIES

    def edit_word(self, word: str, is_capitalised: bool) -> str:
        language = self.settings.language
        if not 1 < len(word) <= _MAX_WORD_LENGTH:
            return word
        if language == "english" and (not (word.isalpha() and is_latin(word)) or CONTRACTION.fullmatch(word)):
            return word
        written = word.capitalize() if is_capitalised else word
        lemma: str = import_extra("simplemma", ENGLISH_EXTRA).lemmatize(written, LANGUAGE_CODES.get(language, language))
        lemma = lemma.lower()
        if language == "english" and lemma != word and _is_archaic(lemma):
            return lemma[:-1]
        # The dictionaries also spell out abbreviations and add hyphens, which would change the words of the text.
        return lemma if set(lemma).isdisjoint(" -.0123456789") else word


def _is_archaic(lemma: str) -> bool:
    """Return whether the lemma is an old spelling with an extra e. simplemma turns playing into playe."""
    return lemma.endswith("e") and lemma not in word_counts() and lemma[:-1] in word_counts()
