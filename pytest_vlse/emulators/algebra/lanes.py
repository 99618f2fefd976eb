"""Vector instructions for Numba kernels: arithmetic on `WIDTH` floats at once.

The matrices are small, so loops that the compiler vectorizes spend most of their time in scalar
remainders. A value of `Lanes` is one row of a C-ordered (rows, WIDTH) array, held in registers.
Nothing here checks bounds.
"""

import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen

# Two registers, so that four rows keep the multipliers busy and still leave registers free.
# Numba's cache is keyed on the same features.
_FEATURES = config.CPU_FEATURES  # type: ignore[attr-defined]
if _FEATURES is None:
    _FEATURES = codegen.get_host_cpu_features()  # type: ignore[no-untyped-call]
WIDTH = 16 if "+avx512f" in _FEATURES else 8

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_INTEGERS = ir.VectorType(ir.IntType(64), WIDTH)
# exp(-60) is far below rounding error, and products of such values are not slow subnormals.
_LARGEST_EXPONENT = 60.0

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


class Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


@extending.register_model(Lanes)
class _LanesModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, _FLOATS)  # type: ignore[no-untyped-call]


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """array[row]"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8)

    return Lanes()(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, row: Any, values: Any) -> Any:
    """array[row] = values"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        builder.store(_spread(builder, args[2]), address, align=8)

    return types.none(array, types.intp, values), emit


@_intrinsic
def entry(_: Any, array: Any, row: Any, lane: Any) -> Any:
    """array[row, lane], with no test for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        first = builder.bitcast(address, ir.DoubleType().as_pointer())
        return builder.load(builder.gep(first, [args[2]]))

    return types.float64(array, types.intp, types.intp), emit


@_intrinsic
def plus_product(_: Any, c: Any, a: Any, b: Any) -> Any:
    """c + a * b. Any of the three may be a float, which then stands for every lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _multiply_add(builder, args[1], args[2], args[0])

    return Lanes()(c, a, b), emit


@_intrinsic
def minus_product(_: Any, c: Any, a: Any, b: Any) -> Any:
    """c - a * b"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Not c + (-a) * b: LLVM would negate a float before spreading it, which is slower.
        whole, *factors = (_spread(builder, operand) for operand in args)
        return builder.fsub(whole, builder.fmul(*factors, flags=["contract"]), flags=["contract"])

    return Lanes()(c, a, b), emit


@_intrinsic
def product(_: Any, a: Any, b: Any) -> Any:
    """a * b"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(_spread(builder, args[0]), _spread(builder, args[1]))

    return Lanes()(a, b), emit


@_intrinsic
def squared_gap(_: Any, a: Any, b: Any) -> Any:
    """(a - b)^2"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gap = builder.fsub(_spread(builder, args[0]), _spread(builder, args[1]))
        return builder.fmul(gap, gap)

    return Lanes()(a, b), emit


@_intrinsic
def zeros(_: Any) -> Any:
    return Lanes()(), lambda context, builder, signature, args: _spread(builder, 0.0)


@_intrinsic
def decay(_: Any, distance: Any) -> Any:
    """exp(-distance) for distances of 0 or more, to a relative error of a few roundings."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cap = _spread(builder, _LARGEST_EXPONENT)
        x = builder.select(builder.fcmp_ordered("<", args[0], cap), args[0], cap)
        # -x = k log 2 + rest. Adding 1.5 * 2^52 rounds k and leaves it in the lowest bits.
        rounder = _spread(builder, 1.5 * 2.0**52)
        rounded = _multiply_add(builder, x, -1 / math.log(2), rounder)
        rest = _multiply_add(builder, builder.fsub(rounded, rounder), -math.log(2), builder.fneg(x))
        series: Any = 1 / math.factorial(12)
        for power in reversed(range(12)):
            series = _multiply_add(builder, series, rest, 1 / math.factorial(power))
        exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)

    return Lanes()(distance), emit


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [row])


def _spread(builder: Any, value: Any) -> Any:
    if isinstance(value, float):
        return _FLOATS([value] * WIDTH)
    if value.type == _FLOATS:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(_FLOATS(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _multiply_add(builder: Any, *operands: Any) -> Any:
    function = cgutils.get_or_insert_function(  # type: ignore[no-untyped-call]
        builder.module, ir.FunctionType(_FLOATS, [_FLOATS] * 3), f"llvm.fmuladd.v{WIDTH}f64"
    )
    return builder.call(function, [_spread(builder, operand) for operand in operands])
