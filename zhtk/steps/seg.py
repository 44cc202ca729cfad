from functools import cached_property

from zhtk.errors import UsageError
from zhtk.options import Option
from zhtk.rows import Rows
from zhtk.steps.base import Step, lexicon_option
from zhtk.steps.segmenter import Segmenter, cut_units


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
        if self.values["mode"] == "space":
            return Rows(rows.texts, list(map(str.split, rows.texts)))
        if self.values["mode"] == "char":
            return Rows(rows.texts, cut_units(rows.texts))
        return Rows(rows.texts, self._segmenter.cut(rows.texts))
