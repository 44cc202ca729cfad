"""Defines the `rare` step, which removes the words that occur in few rows."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

from zhtk.core.arrays import Array, pack_json, unpack_json
from zhtk.core.options import Settings, option
from zhtk.core.rows import Rows
from zhtk.features.copies import count_texts
from zhtk.io.model_file.state import State
from zhtk.steps.base import Phase, WordStep


@dataclass
class RareSettings(Settings):
    min_df: int = option(2, "keep words that occur in at least this many rows", least=1)


class Rare(WordStep):
    """Remove the words that occur in few rows.

    It reads its whole input first. train and grid count again on their own training rows.
    """

    example = "zhtk seg q.jsonl | zhtk rare --min-df 3"
    settings: RareSettings
    phase = Phase.LEARNING
    needs_fit = True

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> None:
        self._choose_words(rows, self.words_of(rows), for_model)

    def fit_apply(self, rows: Rows, classes: Array | None, for_model: bool) -> Rows:
        row_words = self.words_of(rows)
        self._choose_words(rows, row_words, for_model)
        return self.edit_rows(rows, row_words)

    def _choose_words(self, rows: Rows, row_words: list[list[str]], for_model: bool) -> None:
        """Count the rows that each word occurs in, and put the words to keep in `state`."""
        if for_model and self.settings.min_df == 1:
            # Every word is kept. A list of them would reveal the words that only one row has.
            self.state = {"keeps_all": pack_json(True)}
            return
        # Anyone can read these words in a model file. So for a model, all copies of one text count as one row.
        frequencies = count_texts(row_words, rows) if for_model else Counter(chain.from_iterable(map(set, row_words)))
        kept = sorted(word for word, count in frequencies.items() if count >= self.settings.min_df)
        self.state = {"kept": pack_json(kept)}

    def check_state(self, state: State) -> None:
        if "keeps_all" not in state:
            state.words("kept")

    @cached_property
    def _kept_words(self) -> set[str]:
        return set(unpack_json(self.state["kept"]))

    def edit_words(self, words: list[str]) -> list[str]:
        if "keeps_all" in self.state:
            return words
        kept = self._kept_words
        return [word if word in kept else "" for word in words]
