from collections import Counter
from functools import cached_property
from itertools import chain

from zhtk.arrays import Array, pack_json, unpack_json
from zhtk.features.state import State
from zhtk.options import Option
from zhtk.rows import Rows
from zhtk.steps.words import WordStep


class Rare(WordStep):
    """Remove the words that occur in few rows.

    It reads its whole input first. train and grid count again on their own training rows.
    """

    example = "zhtk seg q.jsonl | zhtk rare --min-df 3"
    options = (Option("min-df", "keep words that occur in at least this many rows", int, 2, least=1),)
    learns = True

    def fit(self, rows: Rows, classes: Array | None, for_model: bool) -> Rows:
        if for_model and self.values["min_df"] == 1:  # every word qualifies, and a list of them would hold one row's
            self.state = {"keeps_all": pack_json(True)}
            return rows
        cut = self.words_of(rows)
        frequencies = Counter(chain.from_iterable(map(set, cut)))
        kept = sorted(word for word, count in frequencies.items() if count >= self.values["min_df"])
        self.state = {"kept": pack_json(kept)}
        return self.edit_rows(rows, cut)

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
