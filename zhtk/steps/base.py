"""What every step has in common, and the three usual sorts: on strings, on words, and on words of spaced scripts."""

import shlex
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cached_property
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from zhtk.core.options import Option, Settings, options_of, repeated, settings_class_of, settle
from zhtk.core.rows import Record, Rows
from zhtk.io.files import cache
from zhtk.runtime.lazy import import_extra
from zhtk.steps import step_entry
from zhtk.text.lexicon import Lexicon, find_lexicon
from zhtk.text.memo import Memo
from zhtk.text.scripts import EXTRA, HAS_CJK, HAS_SPACED, RUN, WORD
from zhtk.text.segmenter import Segmenter, unicode_pattern
from zhtk.text.spacing import rejoin

if TYPE_CHECKING:
    from zhtk.core.arrays import Array
    from zhtk.io.model_file.state import State


class Phase(Enum):
    """A recipe's steps fall into these, in this order. See `Recipe.phases`."""

    EDITING = "edits the text or the tokens of each row alone"
    FROZEN = "describes each row's final tokens, by knowledge that does not come from the rows"
    LEARNING = "learns from rows, and so is fitted anew on each set of training rows"


class Step:
    """A step's one definition. Its command, recipe form and Python form all come from it."""

    settings: Settings
    example: ClassVar[str]
    phase = Phase.EDITING
    needs_fit = False  # before `apply` works
    is_fork_safe = True
    device = "auto"  # for a step that runs an encoder. It is no part of the recipe
    hides_originals = False  # if so, what it makes of the text is the original from then on

    def __init__(self, name: str, given: Mapping[str, Any], find: Callable[[str], Lexicon]) -> None:
        self.name = name
        self.makes, self.needs = step_entry(name).makes, step_entry(name).needs
        self.settings = settle(settings_class_of(type(self)), given, f"{name} option")
        self._options = self.options()
        self.state: dict[str, Array] = {}  # what `fit` learns
        self.may_open_paths = find is find_lexicon  # not if it comes from a record or a model file
        self.lexicons: list[Lexicon] = []
        if (names := getattr(self.settings, "lexicon", None)) is not None:
            self.lexicons = [find(name) for name in names or self.default_lexicons()]
            names[:] = [lexicon.reference for lexicon in self.lexicons]
        self.check()
        self._as_made = dict(vars(self))

    @classmethod
    def options(cls) -> tuple[Option, ...]:
        return options_of(settings_class_of(cls))

    def check(self) -> None:
        """Refuse settings that cannot work together, and give each its one spelling."""

    def default_lexicons(self) -> list[str]:
        return []

    def apply(self, rows: Rows) -> Rows:
        raise NotImplementedError

    def fit(self, rows: Rows, classes: "Array | None", for_model: bool) -> None:
        """Fill `state`. What is learnt `for_model` is saved, so it must not identify any row."""

    def fit_apply(self, rows: Rows, classes: "Array | None", for_model: bool) -> Rows:
        """A step that would do the same work twice can do both at once."""
        self.fit(rows, classes, for_model)
        return self.apply(rows)

    def hide_originals(self, record: Record) -> None:
        """For a step that `hides_originals`: remove the traces of the text from a record's other fields."""

    def check_state(self, state: "State") -> None:
        """Refuse arrays from a file that `fit` could not have made."""

    def unfitted(self) -> Self:
        """A copy to fit, with nothing learnt or cached."""
        copy = object.__new__(type(self))
        vars(copy).update(self._as_made, state={}, _as_made=self._as_made, device=self.device)
        return copy

    def remember(self) -> None:
        """Records name files by digest only, so `train` needs the user's own ones in the cache."""
        for lexicon in self.lexicons:
            if not lexicon.is_built_in:
                cache.keep(lexicon.content.encode())

    def files_read(self) -> list[Path]:
        """Those that `fit` reads, and that its spelling does not name by digest."""
        return []

    def __str__(self) -> str:
        """The canonical spelling: options in their declared order, without defaults."""
        words = [self.name]
        for option in self._options:
            value = getattr(self.settings, option.key)
            if value == option.default:
                continue
            for item in value if option.repeats else [value]:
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
        return self._segmenter.cut(rows.texts) if rows.tokens is None else list(rows.tokens)

    def edit_rows(self, rows: Rows, cut: list[list[str]]) -> Rows:
        if rows.tokens is not None:
            return Rows(rows.texts, [list(filter(None, self.edit_words(row))) for row in cut])
        return Rows(list(map(rejoin, rows.texts, cut, map(self.edit_words, cut))))


class SpacedStep(EditingStep):
    """Edits words in lower case or with one capital. Acronyms, names such as UKey or MP3, and Chinese stay."""

    def libraries(self) -> list[str]:
        """The modules of the extra that the step needs."""
        raise NotImplementedError

    def edit_word(self, word: str, capital: bool) -> str:
        """What a word becomes, both in lower case. `capital` says that it was written as a name may be."""
        raise NotImplementedError

    def apply(self, rows: Rows) -> Rows:
        # Fail on the first row, not on the first English one, yet load nothing for Chinese.
        for module in self.libraries():
            if not find_spec(module):
                import_extra(module, EXTRA)
        return super().apply(rows)

    def edit(self, text: str) -> str:
        if not HAS_SPACED.search(text):
            return text
        # What lies between spaces repeats so often that most of it never meets the pattern.
        edit = self._pieces.__getitem__
        return "\n".join([" ".join(map(edit, line.split(" "))) for line in text.split("\n")])

    def edit_token(self, token: str) -> list[str]:
        return [token] if HAS_CJK.search(token) else super().edit_token(token)

    @cached_property
    def _pieces(self) -> Memo[str]:
        return Memo(self._edit_piece)

    @cached_property
    def _runs(self) -> Memo[str]:
        return Memo(self.edit_run)

    def _edit_piece(self, piece: str) -> str:
        runs = self._runs
        if piece.isascii() and piece.isalnum():
            return runs[piece]
        edited: str = unicode_pattern(RUN).sub(lambda run: runs[run[0]], piece)
        return edited

    def edit_run(self, run: str) -> str:
        word = run.lower()
        capital = word != run
        if capital and (len(run) == 1 or run != word.capitalize()):
            return run
        if not (run.isalpha() or unicode_pattern(WORD).fullmatch(run)):
            return run
        edited = self.edit_word(word, capital)
        return run if edited == word else edited.capitalize() if capital else edited


def lexicon_option(purpose: str) -> list[str]:
    return repeated(f"{purpose}: a built-in name or a file", metavar="LEXICON")
