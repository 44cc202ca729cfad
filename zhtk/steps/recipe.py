"""Recipes: a pipe of steps without the word `zhtk`. zhtk parses them; no shell ever does."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from zhtk.errors import DataError, UsageError
from zhtk.io.records import as_records
from zhtk.labels import label_sets, number_sets, one_spelling
from zhtk.memory import without_collecting
from zhtk.options import Parser
from zhtk.rows import Record, Rows, original_texts
from zhtk.steps import STEPS, step_class, step_entry
from zhtk.steps.base import Step
from zhtk.steps.cache import NotCachedError
from zhtk.steps.lexicon import Lexicon, find_by_digest, find_lexicon

if TYPE_CHECKING:
    from zhtk.arrays import Array

_LATENESS = {"heads": 1, "vector": 2}  # these describe the tokens, so nothing may edit them afterwards
_STAGE = re.compile(r"""(?:[^|'"]|'[^']*'|"[^"]*")*+""")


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

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    @property
    def lexicons(self) -> list[Lexicon]:
        return [lexicon for step in self.steps for lexicon in step.lexicons]

    def remember(self) -> None:
        for step in self.steps:
            step.remember()

    @property
    def learns(self) -> bool:
        return any(step.learns for step in self.steps)

    def unfitted(self) -> "Recipe":
        return Recipe(step.unfitted() if step.learns or step.name == "vectorize" else step for step in self.steps)

    def split_at_learning(self) -> tuple["Recipe", "Recipe"]:
        """The steps that treat each row alone, and the rest, which are run for each set of training rows."""
        first = next(
            (at for at, step in enumerate(self.steps) if step.learns or step.name == "vectorize"), len(self.steps)
        )
        return Recipe(self.steps[:first]), Recipe(self.steps[first:])

    def makes(self, field: str) -> bool:
        return any(step_entry(name).makes == field for name in self.names)

    def after(self, done: str) -> "Recipe":
        """The steps that are still to run on rows whose `_steps` is `done`."""
        for count in range(len(self.steps) + 1):
            if str(Recipe(self.steps[:count])) == done:
                return Recipe(self.steps[count:])
        raise DataError(f"the rows went through '{done}', which is not how the model's recipe begins: '{self}'")

    def __add__(self, other: "Recipe") -> "Recipe":
        return Recipe(self.steps + other.steps)

    @cached_property
    def _spelling(self) -> str:
        return " | ".join(map(str, self.steps))

    def __str__(self) -> str:
        return self._spelling

    def __repr__(self) -> str:
        return f"Recipe({self._spelling!r})"

    def apply(self, rows: Rows) -> Rows:
        """Any step that learns must have been fitted."""
        return self._run(rows, lambda step, rows: step.apply(rows))

    def fitted(self, rows: Rows, classes: "Array | None", for_model: bool) -> tuple["Recipe", Rows]:
        """A copy that has learnt from the rows, and what it makes of them."""
        copy = self.unfitted()
        return copy, copy._run(rows, lambda step, rows: step.fit(rows, classes, for_model))

    @without_collecting()
    def _run(self, rows: Rows, run_step: Callable[[Step, Rows], Rows]) -> Rows:
        own_vectors = rows.vectors
        for step in self.steps:
            if step_entry(step.name).needs and rows.tokens is None:
                raise UsageError(f"{step.name} needs tokens. Use: seg | {step.name}")
            if rows.heads is not None and not step_entry(step.name).makes:
                raise UsageError(f"{step.name} would edit tokens that 'heads' points at. Run it before parsing")
            rows = run_step(step, rows)
        return rows if rows.vectors is not None else replace(rows, vectors=own_vectors)

    def _fit_and_apply(self, rows: Rows, labels: list[Any] | None) -> Rows:
        if self.__sklearn_is_fitted__():
            return self.apply(rows)
        fitted, rows = self.fitted(rows, _classes(labels) if labels else None, for_model=False)
        self.steps = fitted.steps
        return rows

    def __call__(self, items: str | Record | Iterable[str | Record]) -> Any:
        """New records, as `zhtk run` writes them. One text or record gives one record.

        A step that learns is fitted on these items, unless the recipe is a trained model's.
        """
        if isinstance(items, str | dict):
            return self([items])[0]
        records = as_records(items)
        self.remember()
        (self if any(step.state for step in self.steps) else self.unfitted()).update(records)
        return records

    def fit(self, X: Iterable[str], y: Any = None) -> Self:
        if self.learns:
            self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Iterable[str], y: Any = None) -> Any:
        self.steps = self.unfitted().steps
        return self._transform(X, None if y is None else [*y])

    def transform(self, X: Iterable[str]) -> Any:
        """Texts with their tokens joined by spaces or, after `vectorize`, a matrix."""
        if not self.__sklearn_is_fitted__():
            raise UsageError(f"'{self}' learns from its rows, so call fit first")
        return self._transform(X, None)

    def _transform(self, texts: Iterable[str], labels: list[Any] | None) -> Any:
        rows = self._fit_and_apply(Rows(original_texts(as_records(texts))), labels)
        return rows.spaced if rows.vectors is None else rows.vectors.matrix

    def get_params(self, deep: bool = True) -> dict[str, str]:
        return {"steps": str(self)}

    def set_params(self, *, steps: str | None = None) -> Self:
        self.steps = self.steps if steps is None else Recipe(steps).steps
        vars(self).pop("_spelling", None)
        return self

    def __sklearn_clone__(self) -> "Recipe":
        return self.unfitted()

    def __sklearn_is_fitted__(self) -> bool:
        return all(step.state for step in self.steps if step.learns)

    def __sklearn_tags__(self) -> Any:
        # Inheriting from scikit-learn would add a second to the start of every command.
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        texts = InputTags(two_d_array=False, string=True)
        return Tags(None, TargetTags(False), TransformerTags(), requires_fit=self.learns, input_tags=texts)

    def run_on(self, records: list[Record]) -> Rows:
        """The rows that the steps make of records with one history."""
        (earlier, has_tokens), *others = dict(_by_history(records))
        if others:
            raise DataError("the rows have been through different steps, so nothing can be fitted on them together")
        present = ["tokens"] * has_tokens + [field for field in _LATENESS if field in records[0]]
        names = [words[0] for words in split_recipe(earlier)]
        check_order(names + self.names, present, len(self.steps))
        labels = [record.get("label") for record in records] if self.learns else None
        tokens = [record["tokens"] for record in records] if has_tokens else None
        heads = [record.get("heads", []) for record in records] if "heads" in present and has_tokens else None
        return self._fit_and_apply(Rows([record.get("text", "") for record in records], tokens, None, heads), labels)

    @without_collecting()
    def update(self, records: list[Record]) -> None:
        """Apply the steps to records, in place."""
        if not self.steps or not records:
            return
        for group in [records] if self.learns else dict(_by_history(records)).values():
            rows = self.run_on(group)
            for record, text in zip(group, rows.texts, strict=True) if self._edits_text else ():
                if text != record.get("text", ""):
                    record.setdefault("_raw", record["text"])
                    record["text"] = text
            for record, tokens in zip(group, rows.tokens or (), strict=False):
                record["tokens"] = tokens
            for record, vector in zip(group, () if rows.vectors is None else rows.vectors.to_fields(), strict=False):
                record["vector"] = vector
            for record, heads in zip(group, rows.heads or () if self.makes("heads") else (), strict=False):
                record["heads"] = heads
            earlier = group[0].get("_steps", "")
            spelling = f"{earlier} | {self}" if earlier else str(self)
            for record in group:
                if earlier:
                    del record["_steps"]  # it stays the last field, so that a pipe and `run` write the same bytes
                record["_steps"] = spelling

    @property
    def _edits_text(self) -> bool:
        return not step_entry(self.steps[0].name).makes


def _classes(labels: list[Any]) -> "Array":
    import numpy as np

    return np.array(number_sets(one_spelling(label_sets(labels)))[0])


def advise_steps(error: NotCachedError, spelling: str) -> DataError:
    plain = re.sub(r"@[0-9a-f]{12}\b", "", spelling)
    return DataError(f"{error}. Start from the unprocessed rows, with each file's path: --steps {shlex.quote(plain)}")


def _by_history(records: list[Record]) -> Iterable[tuple[tuple[str, bool], list[Record]]]:
    """Records grouped by what was done to them, since `cat` can mix streams."""
    histories = [(record.get("_steps", ""), "tokens" in record) for record in records]
    if len(set(histories)) == 1:
        return [(histories[0], records)]
    groups: dict[tuple[str, bool], list[Record]] = {}
    for history, record in zip(histories, records, strict=True):
        groups.setdefault(history, []).append(record)
    return groups.items()


def check_order(names: Sequence[str], present: Sequence[str] = (), new: int = 0) -> None:
    """Refuse an order that cannot work. `present` are the fields of the rows that reach the last `new` steps."""
    makes = [STEPS[name].makes if name in STEPS else "" for name in names]
    once = [at for at, field in enumerate(makes) if not field or field not in makes[:at]]
    right = [names[at] for at in sorted(once, key=lambda at: _LATENESS.get(makes[at], 0))]
    if len(once) < len(names):
        twice = next(name for at, name in enumerate(names) if at not in once)
        raise UsageError(f"{twice} cannot run twice. Use: {' | '.join(right)}")
    if right != list(names):
        early, late = next((name, right[at]) for at, name in enumerate(names) if name != right[at])
        raise UsageError(f"{late} must come before {early}, whose result it would spoil. Use: {' | '.join(right)}")
    for name, field in list(zip(names, makes, strict=True))[len(names) - new :]:
        if field in present:
            raise UsageError(f"the rows have '{field}' of their own. Leave out {name}, or remove that field")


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
    return step(name, Parser(name, step.options).parse(arguments) if arguments else {}, find)
