"""typer, as both commands and recipes use it."""

import inspect
import os
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, Literal, get_args

import typer
from typer.core import TyperCommand, TyperOption

from zhtk.core.errors import UsageError, unknown
from zhtk.core.options import Option

_TEXTS = (str, str | None, list[str] | None)
_PATH_METAVARS = ("FILE", "FOLDER", "LEXICON")


class StrictCommand(TyperCommand):
    """Its errors are zhtk's, and an option that is given twice is one of them."""

    texts: frozenset[str] = frozenset()  # the parameters whose values are strings as they are typed

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with self._explaining_errors(ctx):
            given, extra, order = self.make_parser(ctx).parse_args(args)
            for parameter, count in Counter(order).items():
                if count > 1 and isinstance(parameter, TyperOption) and not (parameter.multiple or parameter.is_flag):
                    raise UsageError(f"{max(parameter.opts, key=len)} takes one value, and is given {count} times")
            for parameter in sorted(self.get_params(ctx), key=lambda parameter: not parameter.is_eager):
                self._take_value(parameter, given, ctx)
            if extra:
                ctx.fail(f"unexpected argument '{extra[0]}'")
        return []

    def _take_value(self, parameter: Any, given: dict[str, Any], ctx: Any) -> None:
        """typer converts with pydantic, whose import would cost each stage of a pipe 0.06 s. Few values need it."""
        value = given.get(parameter.name)
        if value in (None, ()) and not parameter.required:
            if parameter.expose_value:
                ctx.params[parameter.name] = parameter.default
        elif value is not None and parameter.name in self.texts:
            value = expanded(value) if parameter.nargs < 0 and sys.platform == "win32" else value
            if parameter.metavar in _PATH_METAVARS:
                value = _with_home(value) if isinstance(value, str) else [_with_home(path) for path in value]
            ctx.params[parameter.name] = list(value) if isinstance(value, tuple) else value
        else:
            parameter.handle_parse_result(ctx, given, [])

    def format_help(self, ctx: Any, formatter: Any) -> None:
        hide_flag_types(self, ctx)
        super().format_help(ctx, formatter)

    @contextmanager
    def _explaining_errors(self, ctx: Any) -> Iterator[None]:
        try:
            yield
        except typer.TyperException as error:
            flags = [flag for parameter in self.params for flag in parameter.opts if flag.startswith("--")]
            given = getattr(error, "option_name", None)
            if given and flags and not any(given in parameter.opts for parameter in self.get_params(ctx)):
                raise unknown("option", given, flags) from None
            message = error.format_message().replace("Value error, ", "").replace("Input should", "it must").rstrip(".")
            raise UsageError(f"{message[0].lower()}{message[1:]}. See 'zhtk {self.name} --help'") from None


def _with_home(path: str) -> str:
    """Return the path with a leading `~` replaced. A shell leaves it in `--output=~/x`, and inside a quoted recipe."""
    return os.path.expanduser(path) if path == "~" or path.startswith(("~/", f"~{os.sep}")) else path


def expanded(paths: Sequence[str]) -> tuple[str, ...]:
    """cmd and PowerShell leave `*.csv` for the program to expand."""
    from glob import glob

    return tuple(
        found for path in paths for found in ([path] if os.path.exists(path) else sorted(glob(path)) or [path])
    )


def hide_flag_types(command: Any, ctx: Any) -> None:
    """typer would show `<bool>` beside each flag, as if it took a value."""
    for parameter in command.get_params(ctx):
        if isinstance(parameter, TyperOption) and parameter.is_flag:
            parameter.metavar = " "


def as_parameters(options: Sequence[Option]) -> list[inspect.Parameter]:
    """A step's options as a part of a typed signature."""
    parameters = []
    for option in options:
        hint: Any = Literal[option.choices] if option.choices else list[str] if option.repeats else option.type
        default = None if option.repeats else option.default
        metavar = option.metavar or ("N" if option.type is int else None)
        info = typer.Option(f"--{option.name}", help=option.help, metavar=metavar, show_default=bool(default))
        hint = Annotated[hint | None if default is None else hint, info]
        parameters.append(
            inspect.Parameter(option.key, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=hint)
        )
    return parameters


def as_command(
    name: str, function: Callable[..., Any], parameters: Sequence[inspect.Parameter], **settings: Any
) -> Any:
    """typer's command for a function that takes these parameters by keyword."""

    def callback(**values: Any) -> Any:
        return function(**values)

    callback.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    callback.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    app = typer.Typer(add_completion=False)
    app.command(name, **{"cls": StrictCommand, **settings})(callback)
    command: Any = typer.main.get_command(app)
    command.texts = frozenset(found.name for found in parameters if get_args(found.annotation)[0] in _TEXTS)
    return command


def parse_options(name: str, options: Sequence[Option], words: list[str]) -> dict[str, Any]:
    command = as_command(name, dict, as_parameters(options), add_help_option=False)
    return dict(command.make_context(name, list(words)).params)
