import re
import shlex
from dataclasses import dataclass
from functools import cached_property

from zhtk.core.errors import UsageError, listing
from zhtk.core.options import Settings, repeated
from zhtk.runtime.notes import note
from zhtk.steps.base import WordStep, lexicon_option
from zhtk.text.memo import Memo
from zhtk.text.phrases import Phrases
from zhtk.text.stoplists import NEGATIONS
from zhtk.text.tags import TAGS

_TAG = re.compile(r"[a-z]{1,2}|nrt|nrfg|eng")


@dataclass
class StopSettings(Settings):
    lexicon: list[str] = lexicon_option("what to remove, by default general")
    keep: list[str] = repeated("words to protect, separated by commas", metavar="WORDS")
    pos: list[str] = repeated("remove words by part of speech, as in u,p,x; n also means nr and ns", metavar="TAGS")
    keep_pos: list[str] = repeated("remove the words of all other parts of speech, as in n,v", metavar="TAGS")


class Stop(WordStep):
    """Remove stop words and stop phrases, in any letter case and on word boundaries only.

    A lexicon's terms are never removed. The built-in lexicons keep negations and question words.
    With tags and no --lexicon, the tags alone decide.
    """

    example = "zhtk seg questions.jsonl | zhtk stop --lexicon tax --keep 我们"
    settings: StopSettings

    def default_lexicons(self) -> list[str]:
        return [] if self.settings.pos or self.settings.keep_pos else ["general"]

    def check(self) -> None:
        self._dropped_tags, self._kept_tags = _tags(self.settings.pos), _tags(self.settings.keep_pos)
        if self.may_open_paths:  # the user is choosing the words now, and not loading a model that has them
            self._note_removed_negations()

    def _note_removed_negations(self) -> None:
        """Say so if the user's list or tags remove negations, as public stop lists do."""
        if not (self._dropped_tags or self._kept_tags) and all(lexicon.is_built_in for lexicon in self.lexicons):
            return
        # Every English word has one tag, so only a list singles out English negations.
        candidates = [word for word in NEGATIONS if not word.isascii() or word in self._stops.whole]
        if removed := [word for word in candidates if self.edit_words([word]) == [""]]:
            note(
                f"stop removes negations, which can reverse what a text means: {listing(removed)}. "
                f"To keep them, add --keep {shlex.quote(','.join(removed))}"
            )

    @cached_property
    def _by_tag(self) -> Memo[str]:
        return Memo(self._unless_dropped)

    def _unless_dropped(self, word: str) -> str:
        tag = TAGS[word]
        is_kept = not self._kept_tags or _is_among(tag, self._kept_tags)
        return word if is_kept and not _is_among(tag, self._dropped_tags) else ""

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
        edited = list(map(self._by_tag.__getitem__, words)) if self._dropped_tags or self._kept_tags else words.copy()
        for start, end in self._stops.spans(folded):
            edited[start:end] = [""] * (end - start)
        if self._protected.whole and "" in edited:
            for start, end in self._protected.spans(folded):
                edited[start:end] = words[start:end]
        return edited


def _tags(given: list[str]) -> tuple[str, ...]:
    tags = tuple(tag for text in given for tag in re.findall(r"[^,，、\s]+", text.lower()))
    if not all(map(_TAG.fullmatch, tags)) or (given and not tags):
        raise UsageError(
            f"'{','.join(given)}' is not a list of jieba's tags, such as n,v,a. 'zhtk seg --pos' shows them"
        )
    return tags


def _is_among(tag: str, tags: tuple[str, ...]) -> bool:
    return tag in tags if tag == "eng" else tag.startswith(tags)  # e is an interjection
