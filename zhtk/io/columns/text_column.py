"""Checking a column's name against its values, before it is taken as the text.

An export often has several columns of sentences: the caller's words, the office's reply, an address. A model that is
trained on the reply scores well and is useless, so where the name leaves room for doubt, zhtk refuses.
"""

import re
from collections.abc import Sequence
from statistics import median

from zhtk.core.han import HAN
from zhtk.core.rows import Record
from zhtk.io.columns.header import count_words, is_label_like
from zhtk.io.columns.names import is_reply, is_side_note, is_title, is_vague, names_label, usual_names

_FEWEST_ROWS = 3
_FEWEST_WORDS = 4  # in a sentence
_LONGEST_CODE = 40
_CODE = re.compile(rf"[^\s{HAN}]*\d[^\s{HAN}]*|[\d\W年月日时分秒]+")


class TextCandidates:
    """The columns that no other role has taken, and what their first rows hold."""

    def __init__(self, names: Sequence[str], sample: Sequence[Record]) -> None:
        self._sample = sample
        self._all = list(names)
        others = [name for name in names if not is_reply(name)]
        # Those that hold sentences, and whose names do not say that they are something else.
        self.rivals = [
            name for name in others if not is_side_note(name) and not names_label(name) and self._holds_sentences(name)
        ]
        # A reply is the text only where nothing else can be.
        self.names = others if self.rivals or usual_names("text", others) else self._all

    def instead_of(self, chosen: Sequence[str]) -> list[str]:
        """Return the columns that may be the text in place of those whose names say so. Empty if there is no doubt."""
        body = chosen[-1]
        was_reply_dropped = any(name not in self.names for name in usual_names("text", self._without(chosen)))
        is_doubtful = was_reply_dropped if is_title(body) else is_vague(body) or self._holds_codes_or_classes(body)
        return [name for name in self.rivals if name not in chosen] if is_doubtful else []

    def by_values(self) -> list[str]:
        """Return the columns that could be the text, where no name says so."""
        if self.rivals or len(self._sample) < _FEWEST_ROWS:
            return self.rivals
        with_words = [name for name in self.names if not names_label(name) and not self._holds_codes(name)]
        return with_words if len(with_words) == 1 and not is_side_note(with_words[0]) else []

    def _without(self, chosen: Sequence[str]) -> list[str]:
        return [name for name in self._all if name not in chosen]

    def _values(self, name: str) -> list[str]:
        values = (record.get(name) for record in self._sample)
        return [value.strip() for value in values if isinstance(value, str) and value.strip()]

    def _holds_sentences(self, name: str) -> bool:
        values = self._values(name)
        if len(values) < max(_FEWEST_ROWS, len(self._sample) / 4) or self._holds_codes(name):
            return False
        # Sentences recur too, but then they are longer than the names of classes.
        fewest_words = 2 * _FEWEST_WORDS if is_label_like(values) else _FEWEST_WORDS
        return len(set(values)) > 1 and median(map(count_words, values)) >= fewest_words

    def _holds_codes(self, name: str) -> bool:
        """Tell whether most values are numbers, dates, ids or links. An empty column counts as such."""
        values = self._values(name)
        codes = [value for value in values if _CODE.fullmatch(value[:_LONGEST_CODE]) or value.startswith("http")]
        return 2 * len(codes) >= len(values)

    def _holds_codes_or_classes(self, name: str) -> bool:
        values = self._values(name)
        if not values and any(isinstance(record.get(name), list | dict) for record in self._sample):
            return False  # a list of words
        return self._holds_codes(name) or (is_label_like(values) and not self._holds_sentences(name))
