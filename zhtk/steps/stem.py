from collections.abc import Callable
from functools import cache

from zhtk.errors import UsageError, unknown
from zhtk.lazy import import_extra
from zhtk.options import Option
from zhtk.steps.lovins import iterated_lovins, lovins
from zhtk.steps.spaced import EXTRA, LANGUAGE_NAMES, SpacedStep, is_latin

_OWN = {"lovins": lovins, "iterated-lovins": iterated_lovins}
# No word is longer, and iterating over a longer run of endings would take quadratic time.
_LONGEST = 64


class Stem(SpacedStep):
    """Cut words to their stems: running becomes run.

    A first capital stays. Acronyms, names such as UKey or MP3, and Chinese are left alone.
    """

    example = "zhtk lower reviews.jsonl | zhtk stem --algorithm porter"
    options = (
        Option("algorithm", "the stemmer", default="snowball", choices=("snowball", "porter", *_OWN)),
        Option("language", "for snowball, a name or code such as arabic or ar", default="english", metavar="LANGUAGE"),
    )

    def check(self) -> None:
        given = self.values["language"].lower()
        language = self.values["language"] = LANGUAGE_NAMES.get(given, given)
        if language == "english":
            return
        if self.values["algorithm"] != "snowball":
            raise UsageError(f"{self.values['algorithm']} stems only English. For others, use --algorithm snowball")
        known = [name for name in import_extra("Stemmer", EXTRA).algorithms() if "porter" not in name]
        if language not in known:
            raise unknown("language", language, known)

    def libraries(self) -> list[str]:
        return [] if self.values["algorithm"] in _OWN else ["Stemmer"]

    def edit_token(self, token: str) -> list[str]:
        # At the edge of a token an apostrophe is part of the word. In text it is a quotation mark.
        if "'" in token and token.isascii() and token.replace("'", "a").isalpha():
            return [self.edit_run(token) or token]
        return super().edit_token(token)

    def edit_word(self, word: str, capital: bool) -> str:
        algorithm, language = self.values["algorithm"], self.values["language"]
        if len(word) > _LONGEST or (language == "english" and not is_latin(word)):
            return word
        plain = word.replace("’", "'")
        stem = (_OWN.get(algorithm) or _snowball(language if algorithm == "snowball" else algorithm))(plain)
        return word if stem == plain else stem


@cache
def _snowball(name: str) -> Callable[[str], str]:
    """Stemmers do not pickle, so each process keeps its own here. The step remembers stems, so they need no cache."""
    stem: Callable[[str], str] = import_extra("Stemmer", EXTRA).Stemmer(name, 0).stemWord
    return stem
