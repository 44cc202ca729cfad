"""Turns a function with type hints into a typer command."""

import dataclasses
import inspect
import textwrap
from collections.abc import Callable
from typing import Any

from zhtk.core.options import Option
from zhtk.runtime.command_line import StrictCommand, as_command, as_parameters
from zhtk.runtime.interrupts import raise_on_signals
from zhtk.steps import step_class
from zhtk.steps.recipe import Recipe
from zhtk.text.lexicon import find_lexicon


@dataclasses.dataclass(frozen=True)
class StepOptions:
    """Contains the options of a step.

    A command that has a parameter of this type takes all the options of the step with the same name.
    """

    name: str
    values: dict[str, Any]

    def recipe(self) -> Recipe:
        return Recipe([step_class(self.name)(self.name, self.values, find_lexicon)])


@dataclasses.dataclass(frozen=True)
class Definition:
    """Builds a typer command from a function and an example.

    Each parameter of the function is an option, or a dataclass of options that several commands share. The methods take
    the command's name, because all steps share one definition.
    """

    function: Callable[..., None]
    example: str

    def description(self, name: str) -> str:
        """Return the help text, with each paragraph on one line. A step's help is its class's docstring."""
        text = step_class(name).__doc__ if self._step_options(name) is not None else self.function.__doc__
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in (text or "").split("\n\n"))

    def example_of(self, name: str) -> str:
        return self.example or step_class(name).example

    def parameters(self, name: str) -> list[inspect.Parameter]:
        """Return one parameter for each option and argument, with each dataclass replaced by its fields."""
        parameters = []
        for parameter in self._function_parameters():
            if parameter.annotation is StepOptions:
                parameters += as_parameters(self._step_options(name) or ())
            elif dataclasses.is_dataclass(parameter.annotation):
                parameters += inspect.signature(parameter.annotation).parameters.values()  # type: ignore[arg-type]
            else:
                parameters.append(parameter)
        return [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]

    def command(self, name: str) -> Any:
        """Return the typer command."""

        def call(**values: Any) -> None:
            # Signals raise exceptions only from here on: some libraries crash if an exception interrupts their import.
            with raise_on_signals():
                self.function(
                    **{
                        parameter.name: self._argument(parameter, name, values)
                        for parameter in self._function_parameters()
                    }
                )

        command = as_command(name, call, self.parameters(name), cls=_CommandWithExample, help=self.description(name))
        command.example = self.example_of(name)
        return command

    def _function_parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    def _step_options(self, name: str) -> tuple[Option, ...] | None:
        """Return the step's options, or None if this command is not a step."""
        is_step = any(parameter.annotation is StepOptions for parameter in self._function_parameters())
        return step_class(name).options() if is_step else None

    def _argument(self, parameter: inspect.Parameter, name: str, values: dict[str, Any]) -> Any:
        """Return the argument for one of the function's parameters, made from the values that typer parsed."""
        group = parameter.annotation
        if group is StepOptions:
            return StepOptions(name, {option.key: values[option.key] for option in self._step_options(name) or ()})
        if isinstance(group, type) and dataclasses.is_dataclass(group):
            return group(**{field.name: values[field.name] for field in dataclasses.fields(group)})
        return values[parameter.name]


def command(example: str = "") -> Callable[[Callable[..., None]], Definition]:
    """Return a decorator that makes a function a command. Its docstring is the help, and `example` is shown below."""
    return lambda function: Definition(function, example)


class _CommandWithExample(StrictCommand):
    """Prints an example at the end of its help."""

    example = ""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if parameter.param_type_name == "argument":
                # typer would show its Python type, such as `<list[str]>`, and has no setting to hide that.
                parameter.display_type_rich = lambda ctx: None  # type: ignore[attr-defined]
        super().format_help(ctx, formatter)
        print_example(self.example)


def print_example(example: str) -> None:
    """Print an example outside typer's layout, which would wrap the lines and make them hard to copy."""
    print(f"Example:\n{textwrap.indent(example, '  ')}")
