"""Steps that work on whole words, whether or not `seg` came before them."""

from functools import cached_property

from zhtk.rows import Rows
from zhtk.steps.base import Step
from zhtk.text.segmenter import Segmenter
from zhtk.text.spacing import join_words


class WordStep(Step):
    """Without `tokens` it segments internally and rejoins, so that no word loses a part."""

    def edit_words(self, words: list[str]) -> list[str]:
        """One string for each word: itself, its replacement, or empty to remove it."""
        raise NotImplementedError

    def terms(self) -> list[str]:
        """Words for the internal segmenter to keep whole."""
        return []

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter(self.terms())

    def apply(self, rows: Rows) -> Rows:
        return self.edit_rows(rows, self.words_of(rows))

    def words_of(self, rows: Rows) -> list[list[str]]:
        return self._segmenter.cut(rows.texts) if rows.tokens is None else rows.tokens

    def edit_rows(self, rows: Rows, cut: list[list[str]]) -> Rows:
        if rows.tokens is not None:
            return Rows(rows.texts, [list(filter(None, self.edit_words(row))) for row in cut])
        return Rows(list(map(rejoin, rows.texts, cut, map(self.edit_words, cut))))


def rejoin(text: str, words: list[str], edited: list[str]) -> str:
    """The text with its words replaced, and the white space that stood between those that stay."""
    if edited == words:
        return text
    parts: list[str] = []
    done = 0
    gap = ""
    was_changed = False
    for word, replacement in zip(words, edited, strict=True):
        start = text.index(word, done)
        gap = gap or text[done:start]
        done = start + len(word)
        if replacement:
            if parts and not gap and (was_changed or replacement != word):
                parts.append(join_words(parts[-1][-1:], replacement)[1:])
            else:
                parts.append(gap + replacement if parts else replacement)
            gap = ""
        was_changed = replacement != word
    return "".join(parts)
