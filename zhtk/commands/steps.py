"""Makes a command of each step."""

from functools import partial

from zhtk.commands.base import INPUT, JOBS, OUTPUT, Arguments, Command, reader, stream
from zhtk.steps import step_class
from zhtk.steps.lexicon import find_lexicon
from zhtk.steps.recipe import Recipe

STREAMING = (*OUTPUT, JOBS, *INPUT)


def step_command(name: str) -> Command:
    step = step_class(name)
    options = (*step.options, *STREAMING)
    return Command(partial(_run_step, name), step.__doc__ or "", step.example, options, writes_records=True)


def _run_step(name: str, arguments: Arguments) -> None:
    step = step_class(name)
    given = {option.key: arguments[option.key] for option in step.options}
    run_recipe(Recipe([step(name, given, find_lexicon)]), arguments)


def run_recipe(recipe: Recipe, arguments: Arguments) -> None:
    recipe.remember_lexicons()
    stream(reader(arguments), recipe.update, arguments)
