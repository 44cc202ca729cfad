from functools import cached_property

from zhtk.errors import UsageError
from zhtk.options import Option
from zhtk.rows import MANY_ROWS, Rows, sharing_words
from zhtk.steps.base import Step, lexicon_option
from zhtk.text.segmenter import Segmenter, cut_units

_PART_ROWS = 10_000


class Seg(Step):
    """Add `tokens`: jieba's words, without white space. Foreign words and emoji stay whole."""

    example = "zhtk seg --lexicon tax questions.jsonl"
    options = (
        Option(
            "mode",
            "search adds the shorter words inside long ones, full gives every dictionary word, "
            "char gives single Han characters, space splits text that is already cut",
            default="accurate",
            choices=("accurate", "search", "full", "char", "space"),
        ),
        Option("engine", "jieba is the slower reference", default="rjieba", choices=("rjieba", "jieba")),
        lexicon_option("terms to keep whole"),
    )

    def check(self) -> None:
        if self.lexicons and self.values["mode"] in ("char", "space"):
            raise UsageError(f"seg --mode {self.values['mode']} uses no dictionary, so drop --lexicon")

    @cached_property
    def _segmenter(self) -> Segmenter:
        terms = (term for lexicon in self.lexicons for term in lexicon.words + lexicon.terms)
        return Segmenter(terms, self.values["engine"], self.values["mode"])

    def apply(self, rows: Rows) -> Rows:
        texts = rows.texts
        if len(texts) < MANY_ROWS:
            return Rows(texts, self._cut(texts))
        parts = (self._cut(texts[start : start + _PART_ROWS]) for start in range(0, len(texts), _PART_ROWS))
        return Rows(texts, [row for part in parts for row in sharing_words(part)])

    def _cut(self, texts: list[str]) -> list[list[str]]:
        if self.values["mode"] == "space":
            return list(map(str.split, texts))
        return cut_units(texts) if self.values["mode"] == "char" else self._segmenter.cut(texts)
