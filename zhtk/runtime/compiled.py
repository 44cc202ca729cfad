"""numba, with its cache where one can be written."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered for SIMD, but NaN keeps its meaning, so that divergence shows.
_SETTINGS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def inlined(function: Function) -> Function:
    """For what only compiled functions call. It is cached as a part of them."""
    return cast(Function, numba.njit(**_SETTINGS)(function))


def compiled(function: Function) -> Function:
    uncached = inlined(function)
    try:
        cached = numba.njit(cache=True, **_SETTINGS)(function)
    except RuntimeError:  # neither the install folder nor the home folder is writable
        return uncached

    @wraps(function)
    def call(*arguments: Any) -> Any:
        for _ in range(2):
            # The cache can fail, as on a full disk. What was compiled but not saved is there at the second try.
            with suppress(OSError):
                return cached(*arguments)
        return uncached(*arguments)

    return cast(Function, call)


def _prefetch(_context: Any, array: Any, row: Any) -> Any:
    """Start fetching a row from memory. Training waits on scattered rows far longer than it computes.

    Without this, `train` on 115,000 rows takes 14% longer with `linear`, and 38% with `fasttext`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], signature.args[1], numba.intp)
        offset = builder.mul(index, builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        number = cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(function, [address, number(0), number(3), number(1)])  # a read, to keep, of data

    return numba.void(array, row), generate


prefetch: Any = intrinsic(_prefetch)
