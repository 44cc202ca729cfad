"""numba, with its cache where one can be written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"}, cache=True)(function))
    except RuntimeError:  # neither the install folder nor the home folder is writable
        return cast(Function, numba.njit(nogil=True, error_model="numpy", fastmath={"reassoc", "contract", "nsz"})(function))
