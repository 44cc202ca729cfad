"""The settings of steps and kinds. Each is a field of a dataclass, from which come its parsing, help and completion."""

import math
import types
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from inspect import get_annotations
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin

from zhtk.core.errors import UsageError, unknown

Value = TypeVar("Value")

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass
class Settings:
    """Derive from it, with a field made by `option` or `repeated` for each setting. A `Literal` gives choices."""


def option(
    default: Value,
    help: str,
    *,
    metavar: str = "",
    least: float = 0,
    most: float = math.inf,
    tried: tuple[Any, ...] = (),
) -> Value:
    """`tried` is what `train --tune` searches: a number's lowest and highest values, or else the values."""
    return field(
        default=default, metadata={"help": help, "metavar": metavar, "least": least, "most": most, "tried": tried}
    )


def repeated(help: str, *, metavar: str) -> list[str]:
    return field(default_factory=list, metadata={"help": f"{help}; repeats", "metavar": metavar})


@dataclass(frozen=True)
class Option:
    """What one such field says."""

    key: str
    type: type
    default: Any
    choices: tuple[str, ...]
    repeats: bool
    help: str
    metavar: str
    least: float = 0
    most: float = math.inf
    tried: tuple[Any, ...] = ()

    @property
    def name(self) -> str:
        return self.key.replace("_", "-")

    def convert(self, value: Any) -> Any:
        """The typed and checked form of a value from a command line or from Python."""
        if self.choices:
            if value not in self.choices:
                raise unknown(self.key, str(value), self.choices)
            return value
        if self.type is bool:
            if str(value).lower() not in _BOOLEANS:
                raise UsageError(f"{self.key} must be true or false, not '{value}'")
            return _BOOLEANS[str(value).lower()]
        if self.type in (int, float):
            return self._number(value)
        return self.type(value)

    def _number(self, value: Any) -> Any:
        try:
            number = self.type(str(value))
            if math.isfinite(number) and self.least <= number <= self.most:
                return number
        except (ValueError, OverflowError):
            pass
        kind = "a whole number" if self.type is int else "a number"
        limit = "up" if self.most == math.inf else f"to {self.most:.10g}"
        raise UsageError(f"{self.key} must be {kind} from {self.least:g} {limit}, not '{value}'")


def options_of(settings: type[Settings]) -> tuple[Option, ...]:
    options = []
    for declared in fields(settings):
        hint = _without_none(declared.type)
        choices = choices_of(hint)
        repeats = get_origin(hint) is list
        kind, default = str if choices or repeats else hint, [] if repeats else declared.default
        options.append(Option(declared.name, kind, default, choices, repeats, **declared.metadata))
    return tuple(options)


def choices_of(hint: Any) -> tuple[str, ...]:
    return get_args(_without_none(hint)) if get_origin(_without_none(hint)) is Literal else ()


def _without_none(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) in (Union, types.UnionType) else hint


def settings_class_of(owner: type) -> type[Settings]:
    """A step or a kind declares its settings once, as the type of its attribute `settings`."""
    declared = map(get_annotations, owner.__mro__)
    return cast(type[Settings], next(found["settings"] for found in declared if "settings" in found))


def settle(settings: type[Settings], given: Mapping[str, Any], what: str) -> Settings:
    """Each given value, checked, and the defaults for the rest."""
    by_key, values = {found.key: found for found in options_of(settings)}, {}
    for name, value in given.items():
        found = by_key.get(name.replace("-", "_"))
        if found is None:
            raise unknown(what, name, by_key)
        if found.repeats and not isinstance(value, list | tuple | None):
            raise UsageError(f"{found.key} must be a list, not '{value}'")
        if value is not None:
            values[found.key] = list(map(found.convert, value)) if found.repeats else found.convert(value)
    return settings(**values)


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    """The values of a repeated `--set KEY=VALUE`."""
    settings = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UsageError(f"--set takes KEY=VALUE, not '{pair}'. 'zhtk models' lists the keys")
        if key.strip() in settings:
            raise UsageError(f"--set gives {key.strip()} twice")
        settings[key.strip()] = value
    return settings
