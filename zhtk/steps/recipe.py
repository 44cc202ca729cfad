"""Recipes: a pipe of steps without the word `zhtk`. zhtk parses them; no shell ever does."""

import marshal
import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from zhtk.core.errors import DataError, UsageError
from zhtk.core.labels import label_sets, number_sets
from zhtk.core.rows import Record, Rows, original_texts
from zhtk.io.files.cache import NotCachedError
from zhtk.io.records import as_records, set_aside
from zhtk.io.spellings import one_spelling
from zhtk.runtime.memory import without_collecting
from zhtk.runtime.parallel import ordered_map, spare_processes
from zhtk.steps import LATENESS, check_order, step_class
from zhtk.steps.base import Phase, Step
from zhtk.text.lexicon import Lexicon, find_by_digest, find_lexicon

if TYPE_CHECKING:
    from zhtk.core.arrays import Array

_PART_ROWS, _ROWS_FOR_PROCESSES = 4000, 30_000
_STAGE = re.compile(r"""(?:[^|'"]|'[^']*'|"[^"]*")*+""")


class Phases(NamedTuple):
    editing: "Recipe"
    frozen: "Recipe"
    learning: "Recipe"  # the first step that learns and all after it, since they depend on what it learnt


class Recipe:
    """A chain of steps, as in `Recipe("seg | desym")`. Call it on texts or records, or use it in scikit-learn."""

    def __init__(self, steps: str | Iterable[Step] = "", find: Callable[[str], Lexicon] = find_lexicon) -> None:
        if isinstance(steps, str):
            steps = [_parse_step(words, find) for words in split_recipe(steps)]
        self.steps = list(steps)
        if not all(isinstance(step, Step) for step in self.steps):
            raise UsageError("a recipe is one string, such as 'seg | desym'")
        check_order(self.names)

    @classmethod
    def of_stream(cls, spelling: str) -> "Recipe":
        """The recipe that a record's `_steps` describes."""
        try:
            return cls(spelling, find_by_digest)
        except NotCachedError as error:
            raise advise_steps(error, spelling) from None
        except UsageError as error:
            raise DataError(f"the rows' _steps is not a recipe that this zhtk knows: {error}") from None

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(self.steps + other.steps)

    def __str__(self) -> str:
        return " | ".join(map(str, self.steps))

    def __repr__(self) -> str:
        return f"Recipe({str(self)!r})"

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    @property
    def lexicons(self) -> list[Lexicon]:
        return [lexicon for step in self.steps for lexicon in step.lexicons]

    @property
    def needs_fit(self) -> bool:
        return any(step.needs_fit for step in self.steps)

    @property
    def hides_originals(self) -> bool:
        return any(step.hides_originals for step in self.steps)

    def makes(self, field: str) -> bool:
        return any(step.makes == field for step in self.steps)

    def phases(self) -> Phases:
        editing, rest = self.split_before(lambda step: step.phase is not Phase.EDITING)
        return Phases(editing, *rest.split_before(lambda step: step.phase is Phase.LEARNING))

    def split_before(self, is_first: Callable[[Step], bool]) -> tuple["Recipe", "Recipe"]:
        at = next((at for at, step in enumerate(self.steps) if is_first(step)), len(self.steps))
        return Recipe(self.steps[:at]), Recipe(self.steps[at:])

    def after(self, done: str) -> "Recipe":
        """The steps that are still to run on rows whose `_steps` is `done`."""
        for count in range(len(self.steps) + 1):
            if str(Recipe(self.steps[:count])) == done:
                return Recipe(self.steps[count:])
        raise DataError(f"the rows went through '{done}', which is not how the model's recipe begins: '{self}'")

    def on(self, device: str) -> Self:
        for step in self.steps:
            step.device = device
        return self

    def remember(self) -> None:
        for step in self.steps:
            step.remember()

    # On rows

    def apply(self, rows: Rows) -> Rows:
        """Any step that needs it must have been fitted."""
        return self._run(rows, lambda step, rows: step.apply(rows))

    def fitted(self, rows: Rows, classes: "Array | None", for_model: bool) -> tuple["Recipe", Rows]:
        """A copy that has learnt from the rows, and what it makes of them."""
        copy = self.unfitted()
        try:
            return copy, copy._run(rows, lambda step, rows: step.fit_apply(rows, classes, for_model))
        except NotCachedError as error:
            raise advise_steps(error, str(self)) from None

    def unfitted(self) -> "Recipe":
        return Recipe(step if step.phase is Phase.EDITING else step.unfitted() for step in self.steps)

    @without_collecting()
    def _run(self, rows: Rows, run_step: Callable[[Step, Rows], Rows]) -> Rows:
        own_vectors, is_public, steps = rows.vectors, rows.is_public, self.steps
        if len(rows) > _ROWS_FOR_PROCESSES and rows.heads is None and steps and steps[0].phase is Phase.EDITING:
            editing = self.phases().editing
            rows, steps = editing._in_parts(rows), steps[len(editing.steps) :]
        for step in steps:
            if step.needs and rows.tokens is None:
                raise UsageError(f"{step.name} needs tokens. Use: seg | {step.name}")
            if rows.heads is not None and not step.makes:
                raise UsageError(f"{step.name} would edit tokens that 'heads' points at. Run it before parsing")
            rows = run_step(step, replace(rows, is_public=is_public))  # a step makes new rows, without these flags
        return replace(rows, vectors=own_vectors if rows.vectors is None else rows.vectors, is_public=is_public)

    def _in_parts(self, rows: Rows) -> Rows:
        """On all cores, and into the kind of container that the rows came in."""
        from zhtk.core.column import ColumnBuilder

        may_spill = not isinstance(rows.texts, list)
        texts, tokens = ColumnBuilder[str](may_spill), ColumnBuilder[list[str]](may_spill)
        for part in ordered_map(partial(self._part, rows), range(0, len(rows), _PART_ROWS), spare_processes()):
            some_texts, some_tokens = marshal.loads(part)
            texts.extend(some_texts)
            tokens.extend(some_tokens)
        return Rows(texts.finish(), tokens.finish() or None)

    def _part(self, rows: Rows, start: int) -> bytes:
        part = self.apply(replace(rows, vectors=None, is_public=None).between(start, start + _PART_ROWS))
        return marshal.dumps((list(part.texts), list(part.tokens or ())), 2)  # in half of pickle's time

    # On records

    @without_collecting()
    def __call__(self, items: str | Record | Iterable[str | Record]) -> Any:
        """New records, as `zhtk run` writes them. One text or record gives one record.

        A step that learns is fitted on these items, unless the recipe is a trained model's.
        """
        if isinstance(items, str | dict):
            return self([items])[0]
        records = as_records(items)
        self.remember()
        if self.__sklearn_is_fitted__():
            self.apply_in_place(records)
        elif records:
            self.write_into(records, self.fitted_on_records(records)[1])
        return records

    @without_collecting()
    def apply_in_place(self, records: list[Record]) -> None:
        if self.steps:
            for group in _by_history(records):
                self._hide_originals(group)
                self.write_into(group, self.apply(self.rows_of(group)))

    def fitted_on_records(self, records: list[Record]) -> tuple["Recipe", Rows]:
        if len(_by_history(records)) > 1:
            raise DataError("the rows have been through different steps, so nothing can be fitted on them together")
        self._hide_originals(records)
        classes = _classes([record.get("label") for record in records])
        return self.fitted(self.rows_of(records), classes, for_model=False)

    def rows_of(self, records: list[Record]) -> Rows:
        """Records of one history as rows, if these steps can follow that history."""
        first = records[0]
        present = [field for field in ("tokens", *LATENESS) if field in first]
        earlier = [words[0] for words in split_recipe(first.get("_steps", ""))]
        check_order(earlier + self.names, present, len(self.steps))
        tokens = [record["tokens"] for record in records] if "tokens" in first else None
        heads = [record.get("heads", []) for record in records] if "heads" in first and tokens else None
        return Rows([record.get("text", "") for record in records], tokens, None, heads)

    @without_collecting()
    def write_into(self, records: list[Record], rows: Rows) -> None:
        """Put what the steps made of records of one history into them."""
        if not self.steps[0].makes:  # else the text is as it was
            for record, text in zip(records, rows.texts, strict=True):
                if text != record.get("text", ""):
                    record.setdefault("_raw", record["text"])
                    record["text"] = text
        vectors = None if rows.vectors is None else rows.vectors.to_fields()
        for name, column in ("tokens", rows.tokens), ("vector", vectors), ("heads", rows.heads):
            for record, value in zip(records, column or (), strict=False):
                record[name] = value
        earlier = records[0].get("_steps", "")
        spelling = f"{earlier} | {self}" if earlier else str(self)
        if rows.tokens is not None and "--pos" in spelling:
            _write_tags(records, rows.tokens, earlier, spelling)
        for record in records:
            if earlier:
                del record["_steps"]  # it stays the last field, so that a pipe and `run` write the same bytes
            record["_steps"] = spelling

    def _hide_originals(self, records: list[Record]) -> None:
        """Make what `mask` leaves of each record its original, so that the steps have nothing else to keep."""
        before, rest = self.split_before(lambda step: step.hides_originals)
        if not rest.steps:
            return
        rows = self.rows_of(records)  # this refuses an order that cannot work, while the records are still whole
        if before.steps:  # `norm` may bring to light what `mask` would not see
            for record, text in zip(records, before.apply(rows).texts, strict=True):
                if "text" in record:
                    record["text"] = text
        for record in records:
            rest.steps[0].hide_originals(record)

    # As a scikit-learn transformer

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        if self.needs_fit:
            self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        classes = _classes([*y]) if y is not None and self.needs_fit else None
        fitted, rows = self.fitted(Rows(original_texts(as_records(X))), classes, for_model=False)
        self.steps = fitted.steps
        return _transformed(rows)

    def transform(self, X: Iterable[str]) -> Any:
        """Texts with their tokens joined by spaces or, after `vectorize`, a matrix."""
        if not self.__sklearn_is_fitted__():
            raise UsageError(f"'{self}' learns from its rows, so call fit first")
        return _transformed(self.apply(Rows(original_texts(as_records(X)))))

    def get_params(self, deep: bool = True) -> dict[str, str]:
        return {"steps": str(self)}

    def set_params(self, *, steps: str | None = None) -> Self:
        self.steps = self.steps if steps is None else Recipe(steps).steps
        return self

    def __sklearn_clone__(self) -> "Recipe":
        return self.unfitted()

    def __sklearn_is_fitted__(self) -> bool:
        return all(step.state for step in self.steps if step.needs_fit)

    def __sklearn_tags__(self) -> Any:
        # Inheriting from scikit-learn would add a second to the start of every command.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        texts = InputTags(two_d_array=False, string=True)
        return Tags(None, TargetTags(False), TransformerTags(), requires_fit=self.needs_fit, input_tags=texts)


def _write_tags(records: list[Record], tokens: Sequence[list[str]], earlier: str, spelling: str) -> None:
    """Anew after each step, so that they stay beside their tokens."""
    from zhtk.text.tags import TAGS

    had_tags, has_tags = (
        any(words[0] == "seg" and "--pos" in words for words in split_recipe(steps)) for steps in (earlier, spelling)
    )
    if has_tags:
        set_aside(records, [] if had_tags else ["pos"])
        for record, row in zip(records, tokens, strict=True):
            record["pos"] = list(map(TAGS.__getitem__, row))


def _transformed(rows: Rows) -> Any:
    return rows.spaced if rows.vectors is None else rows.vectors.matrix


def _classes(labels: list[Any]) -> "Array":
    import numpy as np

    return np.array(number_sets(one_spelling(label_sets(labels)))[0])


def advise_steps(error: NotCachedError, spelling: str) -> DataError:
    plain = re.sub(r"@[0-9a-f]{12}\b", "", spelling)
    return DataError(f"{error}. Start from the unprocessed rows, with each file's path: --steps {shlex.quote(plain)}")


def _by_history(records: list[Record]) -> list[list[Record]]:
    """Records grouped by what was done to them, since `cat` can mix streams."""
    histories = [(record.get("_steps", ""), "tokens" in record) for record in records]
    if len(set(histories)) == 1:
        return [records]
    groups: dict[tuple[str, bool], list[Record]] = {}
    for history, record in zip(histories, records, strict=True):
        groups.setdefault(history, []).append(record)
    return list(groups.values())


def split_recipe(spelling: str) -> Iterator[list[str]]:
    """The words of each step."""
    if not spelling.strip():
        return
    position = 0
    while position <= len(spelling):
        stage = _STAGE.match(spelling, position)
        assert stage
        if spelling[stage.end() : stage.end() + 1] not in ("|", ""):
            raise UsageError(f"a quote is not closed in the recipe: {spelling}")
        lexer = shlex.shlex(stage[0], posix=True)
        lexer.whitespace_split = True
        lexer.commenters = lexer.escape = ""  # `#` is a mark to keep, and Windows paths hold backslashes
        words = list(lexer)
        words = words[1:] if words[:1] == ["zhtk"] else words
        if not words:
            raise UsageError(f"a step is missing beside a | in the recipe: {spelling}")
        yield words
        position = stage.end() + 1


def _parse_step(words: list[str], find: Callable[[str], Lexicon]) -> Step:
    name, *arguments = words
    step = step_class(name)
    if not arguments:
        return step(name, {}, find)
    from zhtk.runtime.command_line import parse_options

    return step(name, parse_options(name, step.options(), arguments), find)
