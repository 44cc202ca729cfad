"""numba, with its cache where one can be written."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    # Sums may be reordered for SIMD, but NaN keeps its meaning, so that divergence shows.
    settings: Any = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "nsz"}}
    try:
        return cast(Function, numba.njit(cache=True, **settings)(function))
    except RuntimeError:  # neither the install folder nor the home folder is writable
        return cast(Function, numba.njit(**settings)(function))


def _prefetch(_context: Any, array: Any, row: Any) -> Any:
    """Start fetching a row from memory. Training waits on scattered rows far longer than it computes."""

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
