"""Recipes: a pipe of steps without the word `zhtk`. zhtk parses them; no shell ever does."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from zhtk.errors import DataError, UsageError
from zhtk.io.records import as_records
from zhtk.options import Parser
from zhtk.rows import Record, Rows
from zhtk.steps import step_class, step_entry
from zhtk.steps.base import Step
from zhtk.steps.lexicon import Lexicon, MissingLexiconError, find_by_digest, find_lexicon, remember

_STAGE = re.compile(r"""(?:[^|'"]|'[^']*'|"[^"]*")*+""")


class Recipe:
    """A chain of steps, as in `Recipe("seg | desym")`. Call it on texts or records."""

    def __init__(self, steps: str | Iterable[Step] = "", find: Callable[[str], Lexicon] = find_lexicon) -> None:
        if isinstance(steps, str):
            steps = [_parse_step(words, find) for words in split_recipe(steps)]
        self.steps = list(steps)
        check_order(self.names)

    @classmethod
    def of_stream(cls, spelling: str) -> "Recipe":
        """The recipe that a record's `_steps` describes."""
        try:
            return cls(spelling, find_by_digest)
        except MissingLexiconError as error:
            plain = re.sub(r"@[0-9a-f]{12}\b", "", spelling)
            raise DataError(
                f"{error}. Start from the unprocessed rows, with each lexicon's path: --steps {shlex.quote(plain)}"
            ) from None
        except UsageError as error:
            raise DataError(f"the rows' _steps is not a recipe that this zhtk knows: {error}") from None

    @property
    def names(self) -> list[str]:
        return [step.name for step in self.steps]

    @property
    def lexicons(self) -> list[Lexicon]:
        return [lexicon for step in self.steps for lexicon in step.lexicons]

    def remember_lexicons(self) -> None:
        """Records name lexicons by digest only, so `train` needs the user's own ones in the cache."""
        for lexicon in self.lexicons:
            if not lexicon.is_built_in:
                remember(lexicon)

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
        for step in self.steps:
            rows = step.apply(rows)
        return rows

    def __call__(self, items: str | Record | Iterable[str | Record]) -> Any:
        """New records, as `zhtk run` writes them. One text or record gives one record."""
        if isinstance(items, str | dict):
            return self([items])[0]
        records = as_records(items)
        self.remember_lexicons()
        self.update(records)
        return records

    def update(self, records: list[Record]) -> None:
        """Apply the steps to records, in place."""
        if not self.steps:
            return
        for (earlier, has_tokens), group in _by_history(records):
            check_order([words[0] for words in split_recipe(earlier)] + self.names, has_tokens, len(self.steps))
            texts = [record.get("text", "") for record in group]
            rows = self.apply(Rows(texts, [record["tokens"] for record in group] if has_tokens else None))
            if rows.texts is not texts:
                for record, before, after in zip(group, texts, rows.texts, strict=True):
                    if after != before:
                        record.setdefault("_raw", before)
                        record["text"] = after
            if rows.tokens is not None:
                for record, tokens in zip(group, rows.tokens, strict=True):
                    record["tokens"] = tokens
            spelling = f"{earlier} | {self}" if earlier else str(self)
            for record in group:
                if earlier:
                    del record["_steps"]  # it stays the last field, so that a pipe and `run` write the same bytes
                record["_steps"] = spelling


def _by_history(records: list[Record]) -> Iterable[tuple[tuple[str, bool], list[Record]]]:
    """Records grouped by what was done to them, since `cat` can mix streams."""
    histories = [(record.get("_steps", ""), "tokens" in record) for record in records]
    if len(set(histories)) == 1:
        return [(histories[0], records)]
    groups: dict[tuple[str, bool], list[Record]] = {}
    for history, record in zip(histories, records, strict=True):
        groups.setdefault(history, []).append(record)
    return groups.items()


def check_order(names: Sequence[str], has_tokens: bool = False, new: int = 0) -> None:
    """Refuse an order that cannot work. `has_tokens` describes the rows that reach the last `new` steps."""
    cutting = [position for position, name in enumerate(names) if name == "seg"]
    if len(cutting) > 1:
        right = " | ".join(name for position, name in enumerate(names) if position not in cutting[1:])
        raise UsageError(f"the text is already cut, so seg cannot run twice. Use: {right}")
    if has_tokens and cutting and cutting[0] >= len(names) - new:
        raise UsageError("the rows have tokens of their own. Leave out seg, or remove their 'tokens' field")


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
