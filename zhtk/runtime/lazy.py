"""Imports on demand, for the tables of commands, steps and kinds."""

from importlib import import_module
from typing import Any

from zhtk.core.errors import ZhtkError


def resolve(target: str) -> Any:
    """The object that `module:name` stands for, inside this package."""
    module, name = target.split(":")
    return getattr(import_module(f"zhtk.{module}"), name)


def import_extra(module: str, extra: str) -> Any:
    """A module that one of zhtk's extras installs."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ZhtkError(f"this needs {error.name}. In zhtk's folder, run: pip install '.[{extra}]'") from None
