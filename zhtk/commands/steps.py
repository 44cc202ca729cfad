"""Defines the command that runs one step, such as `zhtk seg`. Its help and options come from the step's class."""

from zhtk.commands.shared.definition import StepOptions, command
from zhtk.commands.shared.options import Input, Jobs, StepOutput
from zhtk.commands.shared.streaming import run_recipe


@command()
def step(options: StepOptions, *, output: StepOutput, jobs: Jobs = None, rows_in: Input) -> None:
    run_recipe(options.recipe(), rows_in, output, jobs)
