import re
from dataclasses import dataclass
from functools import cached_property

from zhtk.core.options import Settings, repeated
from zhtk.steps.base import WordStep, lexicon_option
from zhtk.text.phrases import Phrases


@dataclass
class StopSettings(Settings):
    lexicon: list[str] = lexicon_option("what to remove, by default general")
    keep: list[str] = repeated("words to protect, separated by commas", metavar="WORDS")


class Stop(WordStep):
    """Remove stop words and stop phrases, in any letter case and on word boundaries only.

    A lexicon's terms are never removed. The built-in lexicons keep negations and question words.
    """

    example = "zhtk seg questions.jsonl | zhtk stop --lexicon tax --keep 我们"
    settings: StopSettings

    def default_lexicons(self) -> list[str]:
        return ["general"]

    def terms(self) -> list[str]:
        return [term for lexicon in self.lexicons for term in lexicon.terms]

    @cached_property
    def _stops(self) -> Phrases:
        return Phrases(word.lower() for lexicon in self.lexicons for word in lexicon.words + lexicon.stop)

    @cached_property
    def _protected(self) -> Phrases:
        kept = [word.strip() or words for words in self.settings.keep for word in re.split("[,，、]", words)]
        return Phrases(word.lower() for word in self.terms() + kept)

    @cached_property
    def _has_letter_case(self) -> bool:
        return any(phrase != phrase.upper() for phrase in self._stops.whole | self._protected.whole)

    def edit_words(self, words: list[str]) -> list[str]:
        needs_folding = self._has_letter_case and (joined := "".join(words)) != joined.lower()
        folded = list(map(str.lower, words)) if needs_folding else words
        edited = words.copy()
        for start, end in self._stops.spans(folded):
            edited[start:end] = [""] * (end - start)
        if self._protected.whole and "" in edited:
            for start, end in self._protected.spans(folded):
                edited[start:end] = words[start:end]
        return edited
