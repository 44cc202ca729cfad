"""Declares and checks the settings of steps and of kinds of model.

Each setting is a field of a dataclass. Its parsing, its help and its shell completion all come from that field.
"""

import math
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from inspect import get_annotations
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from zhtk.core.errors import UsageError, unknown_name_error

Value = TypeVar("Value")

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Settings:
    """The base class for the settings of a step or a kind of model.

    Declare each field with `option` or `repeated`. A field whose type is a `Literal` accepts only those choices.
    """


def option(
    default: Value,
    help: str,
    *,
    metavar: str = "",
    least: float = 0,
    most: float = math.inf,
    tried: tuple[Any, ...] = (),
) -> Value:
    """Declare a field of a `Settings` class: an option of a step, or a parameter of a kind of model.

    - `help` is the line that `--help` shows. `metavar` is the name of the value in that line, such as FILE.
    - `least` and `most` are the min and max of a number. Both are allowed values.
    - `tried` is the search space of `train --tune`: `(low, high)` for a number, or else the values to try.
      Without `tried`, the parameter is not tuned.
    """
    metadata = {"help": help, "metavar": metavar, "min": least, "max": most, "search_space": tried}
    return field(default=default, metadata=metadata)


def repeated(help: str, *, metavar: str) -> list[str]:
    """Declare a field of a `Settings` class that may be given several times. Its value is a list of strings."""
    return field(default_factory=list, metadata={"help": f"{help}; can be repeated", "metavar": metavar})


@dataclass(frozen=True)
class Option:
    """Describes one field of a `Settings` class, and checks values for it."""

    key: str  # the field's name
    type: type  # of one value
    default: Any
    choices: tuple[str, ...]
    repeats: bool  # whether it may be given several times, which makes a list
    help: str
    metavar: str
    min_value: float = 0
    max_value: float = math.inf
    search_space: tuple[Any, ...] = ()  # what `train --tune` tries; see `option`

    @property
    def name(self) -> str:
        """Return the name as it is written on a command line, such as `min-df`."""
        return self.key.replace("_", "-")

    def convert(self, value: Any) -> Any:
        """Return the value converted to the option's type. Raise `UsageError` if the value is invalid."""
        if self.choices:
            if value not in self.choices:
                raise unknown_name_error(self.key, str(value), self.choices)
            return value
        if self.type is bool:
            if str(value).lower() not in _BOOLEANS:
                raise UsageError(f"{self.key} must be true or false, not '{value}'")
            return _BOOLEANS[str(value).lower()]
        if self.type in (int, float):
            return self._convert_number(value)
        return self.type(value)

    def _convert_number(self, value: Any) -> Any:
        try:
            number = self.type(str(value))
            if math.isfinite(number) and self.min_value <= number <= self.max_value:
                return number
        except (ValueError, OverflowError):
            pass
        expected = "a whole number" if self.type is int else "a number"
        if self.max_value == math.inf:
            limits = f"of at least {self.min_value:g}"
        else:
            limits = f"from {self.min_value:g} to {self.max_value:.10g}"
        raise UsageError(f"{self.key} must be {expected} {limits}, not '{value}'")


def options_of(settings: type[Settings]) -> tuple[Option, ...]:
    """Return an `Option` for each field of a settings class."""
    options = []
    for declared in fields(settings):
        hint = _without_none(declared.type)
        choices = choices_of(hint)
        repeats = get_origin(hint) is list
        options.append(
            Option(
                key=declared.name,
                type=str if choices or repeats else hint,
                default=[] if repeats else declared.default,
                choices=choices,
                repeats=repeats,
                help=declared.metadata["help"],
                metavar=declared.metadata["metavar"],
                min_value=declared.metadata.get("min", 0),
                max_value=declared.metadata.get("max", math.inf),
                search_space=declared.metadata.get("search_space", ()),
            )
        )
    return tuple(options)


def choices_of(hint: Any) -> tuple[str, ...]:
    """Return the values that a `Literal` type hint allows. Any other hint gives an empty tuple."""
    return get_args(_without_none(hint)) if get_origin(_without_none(hint)) is Literal else ()


def _without_none(hint: Any) -> Any:
    """Return `X` for the type hint `Optional[X]`, and any other hint as it is."""
    return get_args(hint)[0] if get_origin(hint) in (Union, types.UnionType) else hint


def settings_class_of(owner: type) -> type[Settings]:
    """Return the settings class of a step or a kind of model, which is the type hint of its `settings` attribute."""
    annotations_by_class = map(get_annotations, owner.__mro__)
    return cast(
        type[Settings],
        next(annotations["settings"] for annotations in annotations_by_class if "settings" in annotations),
    )


def build_settings(settings: type[Settings], raw_values: Mapping[str, Any], what: str) -> Settings:
    """Return a settings object with these values, converted and checked, and with defaults for the rest.

    A value of None also means the default. `what` is the word for a setting in an error, such as "parameter".
    """
    by_key = {declared.key: declared for declared in options_of(settings)}
    values = {}
    for name, value in raw_values.items():
        declared = by_key.get(name.replace("-", "_"))
        if declared is None:
            raise unknown_name_error(what, name, by_key)
        if declared.repeats and not isinstance(value, list | tuple | None):
            raise UsageError(f"{declared.key} must be a list, not '{value}'")
        if value is not None:
            values[declared.key] = list(map(declared.convert, value)) if declared.repeats else declared.convert(value)
    return settings(**values)


def parse_set_options(pairs: Iterable[str]) -> dict[str, str]:
    """Return the `KEY=VALUE` strings of `--set` options as a dict. The values are not checked yet."""
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not '{pair}'. 'zhtk models' lists the keys")
        if key.strip() in settings:
            raise UsageError(f"--set gives {key.strip()} twice. Give each parameter once")
        settings[key.strip()] = value
    return settings
