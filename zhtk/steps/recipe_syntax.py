"""Parses and writes the text of a recipe, such as `seg --pos | desym`. The text never goes to a shell."""

import re
import shlex
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from zhtk.core.errors import DataError, UsageError
from zhtk.io.files.cache import NotCachedError
from zhtk.steps import STEPS, step_class
from zhtk.steps.base import Step
from zhtk.text.lexicon import Lexicon

# Everything up to the next `|` that is not in quotes. In `desym --keep '|' | seg` it matches `desym --keep '|' `.
_ONE_STEP = re.compile(r"""(?:[^|'"]|'[^']*'|"[^"]*")*+""")


def format_recipe(steps: Iterable[Step]) -> str:
    """Return the steps as the text of a recipe, which `parse_steps` can read."""
    return " | ".join(map(str, steps))


def parse_steps(recipe_text: str, load_lexicon: Callable[[str], Lexicon]) -> list[Step]:
    """Return the steps that the text of a recipe names. `load_lexicon` loads each of their lexicons."""
    return [_parse_step(words, load_lexicon) for words in split_recipe(recipe_text)]


def _parse_step(words: list[str], load_lexicon: Callable[[str], Lexicon]) -> Step:
    name, *arguments = words
    step: type[Step] = step_class(name)
    if not arguments:
        return step(name, {}, load_lexicon)
    from zhtk.runtime.command_line import parse_options

    return step(name, parse_options(name, step.options(), arguments), load_lexicon)


def split_recipe(recipe_text: str) -> Iterator[list[str]]:
    """Yield the words of each step: its name, and then its arguments."""
    if not recipe_text.strip():
        return
    position = 0
    while position <= len(recipe_text):
        match = _ONE_STEP.match(recipe_text, position)
        assert match
        if recipe_text[match.end() : match.end() + 1] not in ("|", ""):
            raise UsageError(f"a quote is not closed in the recipe: {recipe_text}")
        lexer = shlex.shlex(match[0], posix=True)
        lexer.whitespace_split = True
        lexer.commenters = lexer.escape = ""  # `#` is a symbol to keep, and Windows paths hold backslashes
        words = list(lexer)
        if words[:1] == ["zhtk"]:
            words = words[1:]
        if not words:
            raise UsageError(f"a step is missing beside a | in the recipe: {recipe_text}")
        yield words
        position = match.end() + 1


@lru_cache(maxsize=64)
def asks_for_tags(recipe_text: str) -> bool:
    """Return whether a step of the recipe has the option that adds part-of-speech tags.

    The steps are not built, because a record's `_steps` may name a lexicon that this machine lacks.
    """
    return any(name in STEPS and STEPS[name].tags_option in arguments for name, *arguments in split_recipe(recipe_text))


def missing_file_error(error: NotCachedError, recipe_text: str) -> DataError:
    """Return the error for a recipe that names a file by a digest which is not in the cache."""
    # `--lexicon tax@0123456789ab` becomes `--lexicon tax`.
    without_digests = re.sub(r"@[0-9a-f]{12}\b", "", recipe_text)
    return DataError(
        f"{error}. Start from the unprocessed rows, with each file's path: --steps {shlex.quote(without_digests)}"
    )
