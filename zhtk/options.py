"""One description of an option, from which come its parsing, help and completion."""

import argparse
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from zhtk.errors import UsageError, unknown

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Option:
    name: str
    help: str
    type: type = str
    default: Any = None
    choices: tuple[str, ...] = ()
    metavar: str = ""
    short: str = ""
    repeat: bool = False
    least: float = 0
    most: float = math.inf

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")

    @property
    def flags(self) -> list[str]:
        return [f"-{self.short}", f"--{self.name}"] if self.short else [f"--{self.name}"]

    def convert(self, value: Any) -> Any:
        """The typed and checked form of a value from a command line or from Python."""
        if self.choices:
            if value not in self.choices:
                raise unknown(self.name, str(value), self.choices)
            return value
        if self.type is bool:
            if str(value).lower() not in _BOOLEANS:
                raise UsageError(f"{self.name} must be true or false, not '{value}'")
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
        raise UsageError(f"{self.name} must be {kind} from {self.least:g} {limit}, not '{value}'")


def settle(options: Sequence[Option], given: Mapping[str, Any], what: str) -> dict[str, Any]:
    """Every option's value by key: the given one, checked, or its default."""
    by_key = {option.key: option for option in options}
    values: dict[str, Any] = {key: [] if option.repeat else option.default for key, option in by_key.items()}
    for name, value in given.items():
        option = by_key.get(name.replace("-", "_"))
        if option is None:
            raise unknown(what, name, by_key)
        if option.repeat and not isinstance(value, list | tuple | None):
            raise UsageError(f"{option.name} must be a list, not '{value}'")
        if value is not None:
            values[option.key] = list(map(option.convert, value)) if option.repeat else option.convert(value)
    return values


class Parser(argparse.ArgumentParser):
    """argparse over a list of options, raising UsageError instead of exiting."""

    def __init__(self, prog: str, options: Iterable[Option]) -> None:
        super().__init__(prog, usage=prog, allow_abbrev=False, add_help=False)
        self.options = list(options)
        for option in self.options:
            action = "store_true" if option.type is bool else "append"
            self.add_argument(*option.flags, action=action, default=None)

    def asks_for_help(self, words: Iterable[str]) -> bool:
        return not {"-h", "--help"}.isdisjoint(self._bind_values(words))

    def parse(self, words: Iterable[str]) -> dict[str, Any]:
        """Values by key. Positional arguments are passed along as they are."""
        found, extra = self.parse_known_intermixed_args(self._bind_values(words))
        if extra:
            flags = [f"--{option.name}" for option in self.options]
            if extra[0].startswith("-") and flags:
                raise unknown("option", extra[0].split("=")[0], flags)
            self.error(f"unexpected argument '{extra[0]}'")
        values = vars(found)
        given = {option.key: values[option.key] for option in self.options}
        for option in self.options:
            if option.type is not bool and not option.repeat and given[option.key]:
                given[option.key], *more = given[option.key]
                if more:
                    raise UsageError(f"--{option.name} takes one value, and is given {len(more) + 1} times")
        return values | settle(self.options, given, "option")

    def _bind_values(self, words: Iterable[str]) -> list[str]:
        # argparse would take a value such as '-500元' for an option.
        names = {flag: o.name for o in self.options if o.type is not bool for flag in o.flags}
        bound: list[str] = []
        for word in words:
            if bound and bound[-1] in names and word.startswith("-") and not word.startswith("--"):
                bound[-1] = f"--{names[bound[-1]]}={word}"
            else:
                bound.append(word)
        return bound

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See 'zhtk {self.prog} --help'")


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
