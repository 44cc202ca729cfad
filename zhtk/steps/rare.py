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
        self._count(rows, self.words_of(rows), for_model)

    def fit_apply(self, rows: Rows, classes: Array | None, for_model: bool) -> Rows:
        cut = self.words_of(rows)
        self._count(rows, cut, for_model)
        return self.edit_rows(rows, cut)

    def _count(self, rows: Rows, cut: list[list[str]], for_model: bool) -> None:
        if for_model and self.settings.min_df == 1:  # every word qualifies, and a list of them would hold one row's
            self.state = {"keeps_all": pack_json(True)}
            return
        # A model keeps these words in clear, so there the copies of one text count once.
        frequencies = count_texts(cut, rows) if for_model else Counter(chain.from_iterable(map(set, cut)))
        kept = sorted(word for word, count in frequencies.items() if count >= self.settings.min_df)
        self.state = {"kept": pack_json(kept)}

    def check_state(self, state: State) -> None:
        if "keeps_all" not in state:
            state.words("kept")

    @cached_property
    def _kept(self) -> set[str]:
        return set(unpack_json(self.state["kept"]))

    def edit_words(self, words: list[str]) -> list[str]:
        if "keeps_all" in self.state:
            return words
        kept = self._kept
        return [word if word in kept else "" for word in words]
