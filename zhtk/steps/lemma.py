from dataclasses import dataclass

from zhtk.core.errors import unknown
from zhtk.core.options import Settings, option
from zhtk.runtime.lazy import import_extra
from zhtk.steps.base import SpacedStep
from zhtk.text.english import LIBRARIES, word_counts
from zhtk.text.scripts import CONTRACTED, EXTRA, LANGUAGE_CODES, LANGUAGE_NAMES, is_latin

_LONGEST = 64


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
        given = self.settings.language.lower()
        language = self.settings.language = LANGUAGE_NAMES.get(given, given)
        if language == "english":
            return
        import_extra("simplemma", EXTRA)
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        known = sorted(LANGUAGE_NAMES.get(code, code) for code in SUPPORTED_LANGUAGES)
        if language not in known:
            raise unknown("language", language, known)

    def libraries(self) -> list[str]:
        return LIBRARIES

    def edit_word(self, word: str, capital: bool) -> str:
        language = self.settings.language
        if not 1 < len(word) <= _LONGEST:
            return word
        if language == "english" and (not (word.isalpha() and is_latin(word)) or CONTRACTED.fullmatch(word)):
            return word
        written = word.capitalize() if capital else word
        lemma: str = import_extra("simplemma", EXTRA).lemmatize(written, LANGUAGE_CODES.get(language, language))
        lemma = lemma.lower()
        if language == "english" and lemma != word and _is_archaic(lemma):
            return lemma[:-1]
        # The dictionaries also spell out abbreviations and add hyphens, which would change the words of the text.
        return lemma if set(lemma).isdisjoint(" -.0123456789") else word


def _is_archaic(lemma: str) -> bool:
    """simplemma traces some forms to an old spelling: playing to playe."""
    return lemma.endswith("e") and lemma not in word_counts() and lemma[:-1] in word_counts()
