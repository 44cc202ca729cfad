"""Reading and writing the spelling of a recipe, such as `seg --pos | desym`. zhtk parses it; no shell ever does."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from zhtk.core.errors import DataError, UsageError
from zhtk.io.files.cache import NotCachedError
from zhtk.steps import STEPS, step_class
from zhtk.steps.base import Step
from zhtk.text.lexicon import Lexicon

# All up to the next `|` that is not in quotes.
_ONE_STEP = re.compile(r"""(?:[^|'"]|'[^']*'|"[^"]*")*+""")


def spelling_of(steps: Iterable[Step]) -> str:
    return " | ".join(map(str, steps))


def parse_steps(spelling: str, find: Callable[[str], Lexicon]) -> list[Step]:
    """Return the steps that a recipe spells. `find` loads each lexicon that they name."""
    return [_parse_step(words, find) for words in split_recipe(spelling)]


def _parse_step(words: list[str], find: Callable[[str], Lexicon]) -> Step:
    name, *arguments = words
    step: type[Step] = step_class(name)
    if not arguments:
        return step(name, {}, find)
    from zhtk.runtime.command_line import parse_options

    return step(name, parse_options(name, step.options(), arguments), find)


def split_recipe(spelling: str) -> Iterator[list[str]]:
    """Yield the words of each step: its name, and then its arguments."""
    if not spelling.strip():
        return
    position = 0
    while position <= len(spelling):
        step = _ONE_STEP.match(spelling, position)
        assert step
        if spelling[step.end() : step.end() + 1] not in ("|", ""):
            raise UsageError(f"a quote is not closed in the recipe: {spelling}")
        lexer = shlex.shlex(step[0], posix=True)
        lexer.whitespace_split = True
        lexer.commenters = lexer.escape = ""  # `#` is a symbol to keep, and Windows paths hold backslashes
        words = list(lexer)
        words = words[1:] if words[:1] == ["zhtk"] else words
        if not words:
            raise UsageError(f"a step is missing beside a | in the recipe: {spelling}")
        yield words
        position = step.end() + 1


@lru_cache(maxsize=64)
def asks_for_tags(spelling: str) -> bool:
    """Return whether a step of the recipe has the option that adds part-of-speech tags.

    The steps are not built, because a record's `_steps` may name a lexicon that this machine lacks.
    """
    return any(name in STEPS and STEPS[name].tags_option in arguments for name, *arguments in split_recipe(spelling))


def missing_file_error(error: NotCachedError, spelling: str) -> DataError:
    """Return the error for a recipe that names a file by a digest which is not in the cache."""
    plain = re.sub(r"@[0-9a-f]{12}\b", "", spelling)
    return DataError(f"{error}. Start from the unprocessed rows, with each file's path: --steps {shlex.quote(plain)}")
