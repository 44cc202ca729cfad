"""Provides decorators that compile functions with numba, and a `prefetch` for compiled code to call."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# These `fastmath` flags let sums be reordered for SIMD. They keep NaN, so that training that diverges can be noticed.
_NUMBA_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}


def compiled_helper(function: Function) -> Function:
    """Compile a function that only other compiled functions call. It is cached on disk as a part of its callers."""
    return cast(Function, numba.njit(**_NUMBA_OPTIONS)(function))


def compiled(function: Function) -> Function:
    """Compile a function at its first call. The machine code is cached on disk, if a cache can be written."""
    uncached = compiled_helper(function)
    try:
        cached = numba.njit(cache=True, **_NUMBA_OPTIONS)(function)
    except RuntimeError:  # neither the install folder nor the home folder is writable
        return uncached

    @wraps(function)
    def call(*arguments: Any) -> Any:
        for _ in range(2):
            # Saving can fail, as on a full disk. The compiled code is then in memory for the second try.
            with suppress(OSError):
                return cached(*arguments)
        return uncached(*arguments)

    return cast(Function, call)


def _prefetch(_context: Any, array: Any, row: Any) -> Any:
    """Define `prefetch(array, row)`, which asks the CPU to start loading that row from memory.

    Training spends far longer waiting for scattered rows than computing.
    Without prefetching, `train` on 115,000 rows takes 14% longer with `linear`, and 38% with `fasttext`.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        view = context.make_array(signature.args[0])(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], signature.args[1], numba.intp)
        offset = builder.mul(index, builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        int32 = cgutils.int32_t
        function_type = ir.FunctionType(ir.VoidType(), [address.type, int32, int32, int32])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], function_type)
        # 0: for reading. 3: keep it in every level of the cache. 1: it is data, and not code.
        builder.call(function, [address, int32(0), int32(3), int32(1)])

    return numba.void(array, row), generate


prefetch: Any = intrinsic(_prefetch)
