"""From a typed function to typer's command."""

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
    """A parameter of this type stands for the options of the step that the command is named after."""

    name: str
    given: dict[str, Any]

    def recipe(self) -> Recipe:
        return Recipe([step_class(self.name)(self.name, self.given, find_lexicon)])


@dataclasses.dataclass(frozen=True)
class Definition:
    """A function whose parameters are options, or dataclasses of options that several commands share."""

    function: Callable[..., None]
    example: str

    def description(self, name: str) -> str:
        """With each paragraph on one line. A step's command says what the step does."""
        text = step_class(name).__doc__ if self._step_options(name) is not None else self.function.__doc__
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in (text or "").split("\n\n"))

    def example_of(self, name: str) -> str:
        return self.example or step_class(name).example

    def parameters(self, name: str) -> list[inspect.Parameter]:
        found = []
        for parameter in self._own_parameters():
            if parameter.annotation is StepOptions:
                found += as_parameters(self._step_options(name) or ())
            elif dataclasses.is_dataclass(parameter.annotation):
                found += inspect.signature(parameter.annotation).parameters.values()  # type: ignore[arg-type]
            else:
                found.append(parameter)
        return [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in found]

    def command(self, name: str) -> Any:
        def call(**values: Any) -> None:
            with raise_on_signals():  # not before: some libraries crash if an exception interrupts their import
                self.function(**{found.name: self._value(found, name, values) for found in self._own_parameters()})

        command = as_command(name, call, self.parameters(name), cls=_CommandWithExample, help=self.description(name))
        command.example = self.example_of(name)
        return command

    def _own_parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    def _step_options(self, name: str) -> tuple[Option, ...] | None:
        is_step = any(parameter.annotation is StepOptions for parameter in self._own_parameters())
        return step_class(name).options() if is_step else None

    def _value(self, parameter: inspect.Parameter, name: str, values: dict[str, Any]) -> Any:
        group = parameter.annotation
        if group is StepOptions:
            return StepOptions(name, {option.key: values[option.key] for option in self._step_options(name) or ()})
        if isinstance(group, type) and dataclasses.is_dataclass(group):
            return group(**{field.name: values[field.name] for field in dataclasses.fields(group)})
        return values[parameter.name]


def command(example: str = "") -> Callable[[Callable[..., None]], Definition]:
    return lambda function: Definition(function, example)


class _CommandWithExample(StrictCommand):
    example = ""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for parameter in self.params:
            if parameter.param_type_name == "argument":
                # typer would show its Python type, such as `<list[str]>`, and has no setting to hide that.
                parameter.display_type_rich = lambda ctx: None  # type: ignore[attr-defined]
        super().format_help(ctx, formatter)
        print_example(self.example)


def print_example(example: str) -> None:
    """Outside typer's layout, which would wrap the lines and spoil them for copying."""
    print(f"Example:\n{textwrap.indent(example, '  ')}")
