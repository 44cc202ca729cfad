"""Imports modules only when they are needed, so that each command starts quickly."""

from importlib import import_module
from typing import Any

from zhtk.core.errors import ZhtkError


def resolve(target: str) -> Any:
    """Import and return the object that `module:name` refers to. The module's path starts below `zhtk`."""
    module, name = target.split(":")
    return getattr(import_module(f"zhtk.{module}"), name)


def import_extra(module: str, extra: str) -> Any:
    """Import and return an optional dependency. If it is missing, the error says which extra to install."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ZhtkError(f"this needs {error.name}. In zhtk's folder, run: pip install '.[{extra}]'") from None
