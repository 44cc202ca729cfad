"""What every step has in common."""

import shlex
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from zhtk.options import Option, settle
from zhtk.rows import Rows
from zhtk.steps import cache
from zhtk.steps.lexicon import Lexicon, find_lexicon

if TYPE_CHECKING:
    from zhtk.arrays import Array
    from zhtk.features.state import State

Value = TypeVar("Value")


class Step:
    """A step's one definition. Its command, recipe form and Python form all come from it."""

    options: ClassVar[tuple[Option, ...]] = ()
    example: ClassVar[str]
    uses_torch = False
    learns = False  # whether it must be fitted on a whole data set first

    def __init__(self, name: str, given: Mapping[str, Any], find: Callable[[str], Lexicon]) -> None:
        self.name = name
        self.values = settle(self.options, given, f"{name} option")
        self.state: dict[str, Array] = {}  # what `fit` learns
        self.may_open_paths = find is find_lexicon  # not if it comes from a record or a model file
        self.lexicons: list[Lexicon] = []
        if "lexicon" in self.values:
            self.lexicons = [find(name) for name in self.values["lexicon"] or self.default_lexicons()]
            self.values["lexicon"] = [lexicon.reference for lexicon in self.lexicons]
        self.check()
        self._as_made = dict(vars(self))

    def unfitted(self) -> Self:
        """A copy to fit, with nothing learnt or cached."""
        copy = object.__new__(type(self))
        vars(copy).update(self._as_made, state={}, _as_made=self._as_made)
        return copy

    def remember(self) -> None:
        """Records name files by digest only, so `train` needs the user's own ones in the cache."""
        for lexicon in self.lexicons:
            if not lexicon.is_built_in:
                cache.keep(lexicon.content.encode())

    def fit(self, rows: Rows, classes: "Array | None", for_model: bool) -> Rows:
        """Learn from the rows, and apply. What is learnt `for_model` is saved, so it must not identify any row."""
        return self.apply(rows)

    def check_state(self, state: "State") -> None:
        """Refuse arrays from a file that `fit` could not have made."""

    def files_read(self) -> list[Path]:
        """Those that `fit` reads, and that its spelling does not name by digest."""
        return []

    def default_lexicons(self) -> list[str]:
        return []

    def check(self) -> None:
        """Refuse options that cannot work together."""

    def apply(self, rows: Rows) -> Rows:
        raise NotImplementedError

    def __str__(self) -> str:
        """The canonical spelling: options in their declared order, without defaults."""
        words = [self.name]
        for option in self.options:
            value = self.values[option.key]
            if value == option.default:
                continue
            for item in value if option.repeat else [value]:
                joint = "=" if str(item).startswith("-") else " "
                words.append(f"--{option.name}" + ("" if item is True else joint + shlex.quote(str(item))))
        return " ".join(words)


class EditingStep(Step):
    """A step that rewrites strings one by one: the tokens where they exist, else the text."""

    def edit(self, text: str) -> str:
        raise NotImplementedError

    def edit_token(self, token: str) -> list[str]:
        """What a token becomes: nothing, one token or several."""
        edited = self.edit(token)
        return [edited] if edited else []

    @cached_property
    def edited_tokens(self) -> "Memo[list[str]]":
        return Memo(self.edit_token)

    def apply(self, rows: Rows) -> Rows:
        if rows.tokens is None:
            return Rows(list(map(self.edit, rows.texts)))
        edited = self.edited_tokens.__getitem__
        return Rows(rows.texts, [list(chain.from_iterable(map(edited, row))) for row in rows.tokens])


class Memo(dict[str, Value], Generic[Value]):
    """Works once per distinct string, in bounded memory."""

    _MOST = 100_000
    _LONGEST = 64

    def __init__(self, compute: Callable[[str], Value]) -> None:
        self._compute = compute

    def __missing__(self, key: str) -> Value:
        value = self._compute(key)
        if len(key) <= self._LONGEST:
            if len(self) >= self._MOST:
                self.clear()
            self[key] = value
        return value


def lexicon_option(purpose: str) -> Option:
    return Option("lexicon", f"{purpose}: a built-in name or a file; repeats", metavar="LEXICON", repeat=True)
