"""SIMD instructions for Numba kernels: arithmetic on `WIDTH` floats at once.

The matrices are small, so loops that the compiler vectorizes spend most of their time in scalar
remainders. A value of `Vector` is one row of a C-ordered (rows, WIDTH) array, held in registers.
Nothing here checks bounds.
"""

import math
import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils, codegen

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.compiled import kernel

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


class Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


@extending.register_model(Vector)
class _VectorModel(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, _FLOATS)  # type: ignore[no-untyped-call]


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """array[row]"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8)

    return Vector()(array, types.intp), emit


@_intrinsic
def store(_: Any, array: Any, row: Any, values: Any) -> Any:
    """array[row] = values"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        builder.store(_broadcast(builder, args[2]), address, align=8)

    return types.none(array, types.intp, values), emit


@_intrinsic
def entry(_: Any, array: Any, row: Any, offset: Any) -> Any:
    """array[row, offset], with no test for negative indices."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:2])
        first = builder.bitcast(address, ir.DoubleType().as_pointer())
        return builder.load(builder.gep(first, [args[2]]))

    return types.float64(array, types.intp, types.intp), emit


@_intrinsic
def plus_product(_: Any, c: Any, a: Any, b: Any) -> Any:
    """c + a * b. Any of the three may be a float, which is then broadcast."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _multiply_add(builder, args[1], args[2], args[0])

    return Vector()(c, a, b), emit


@_intrinsic
def minus_product(_: Any, c: Any, a: Any, b: Any) -> Any:
    """c - a * b"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Not c + (-a) * b: LLVM would negate a float before broadcasting it, which is slower.
        whole, *factors = (_broadcast(builder, operand) for operand in args)
        return builder.fsub(whole, builder.fmul(*factors, flags=["contract"]), flags=["contract"])

    return Vector()(c, a, b), emit


@_intrinsic
def product(_: Any, a: Any, b: Any) -> Any:
    """a * b"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fmul(_broadcast(builder, args[0]), _broadcast(builder, args[1]))

    return Vector()(a, b), emit


@_intrinsic
def squared_difference(_: Any, a: Any, b: Any) -> Any:
    """(a - b)^2"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        gap = builder.fsub(_broadcast(builder, args[0]), _broadcast(builder, args[1]))
        return builder.fmul(gap, gap)

    return Vector()(a, b), emit


@_intrinsic
def zeros(_: Any) -> Any:
    return Vector()(), lambda context, builder, signature, args: _broadcast(builder, 0.0)


@_intrinsic
def exp_minus(_: Any, distance: Any) -> Any:
    """exp(-distance) for distances of 0 or more, to a relative error of a few roundings."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        cap = _broadcast(builder, _LARGEST_EXPONENT)
        x = builder.select(builder.fcmp_ordered("<", args[0], cap), args[0], cap)
        # -x = k log 2 + rest. Adding 1.5 * 2^52 rounds k and leaves it in the lowest bits.
        rounder = _broadcast(builder, 1.5 * 2.0**52)
        rounded = _multiply_add(builder, x, -1 / math.log(2), rounder)
        rest = _multiply_add(builder, builder.fsub(rounded, rounder), -math.log(2), builder.fneg(x))
        series: Any = 1 / math.factorial(12)
        for power in reversed(range(12)):
            series = _multiply_add(builder, series, rest, 1 / math.factorial(power))
        exponent = builder.shl(builder.bitcast(rounded, _INTEGERS), _INTEGERS([52] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(series, _INTEGERS), exponent), _FLOATS)

    return Vector()(distance), emit


@_intrinsic
def magnitude(_: Any, values: Any) -> Any:
    """abs(values)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _INTEGERS)
        return builder.bitcast(builder.and_(bits, _INTEGERS(2**63 - 1)), _FLOATS)

    return Vector()(values), emit


@_intrinsic
def positive_part(_: Any, values: Any) -> Any:
    """max(values, 0)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = _FLOATS(0.0)
        return builder.select(builder.fcmp_ordered("<", args[0], zero), zero, args[0])

    return Vector()(values), emit


@_intrinsic
def quotient(_: Any, a: Any, b: Any) -> Any:
    """a / b"""
    return Vector()(a, b), lambda context, builder, signature, args: builder.fdiv(*args)


@_intrinsic
def square_root(_: Any, values: Any) -> Any:
    """sqrt(values)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "sqrt", args)

    return Vector()(values), emit


@_intrinsic
def total(_: Any, values: Any) -> Any:
    """sum(values)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [
            builder.extract_element(args[0], ir.IntType(32)(offset)) for offset in range(WIDTH)
        ]
        while len(terms) > 1:
            half = len(terms) // 2
            terms = [builder.fadd(*pair) for pair in zip(terms[:half], terms[half:], strict=True)]
        return terms[0]

    return types.float64(values), emit


@_intrinsic
def logarithm(_: Any, values: Any) -> Any:
    """log(values) for positive values, to a few roundings. Zero gives about -709."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def plus_product(c: Any, a: Any, b: Any) -> Any:
            return builder.fadd(c, builder.fmul(a, b, flags=["contract"]), flags=["contract"])

        # value = 2^k m with m between sqrt(1/2) and sqrt(2).
        bits = builder.bitcast(args[0], _INTEGERS)
        k = builder.ashr(builder.sub(bits, _INTEGERS(_bits_of(math.sqrt(0.5)))), _INTEGERS(52))
        m = builder.bitcast(builder.sub(bits, builder.shl(k, _INTEGERS(52))), _FLOATS)
        # log m = 2 artanh s, and |s| < 0.172.
        s = builder.fdiv(builder.fsub(m, _FLOATS(1.0)), builder.fadd(m, _FLOATS(1.0)))
        square, series = builder.fmul(s, s), _FLOATS(2 / 19)
        for odd in range(17, 0, -2):
            series = plus_product(_FLOATS(2 / odd), series, square)
        # AVX2 converts 32-bit integers only.
        twos = builder.sitofp(builder.trunc(k, ir.VectorType(ir.IntType(32), WIDTH)), _FLOATS)
        return plus_product(builder.fmul(s, series), twos, _FLOATS(math.log(2)))

    return Vector()(values), emit


def _bits_of(value: float) -> int:
    return int.from_bytes(struct.pack(">d", value))


@kernel(fastmath={"reassoc", "contract"})
def dot(a: Array, b: Array, length: int) -> float:
    """The dot product of the first `length` entries, added in whatever order is fastest."""
    result = 0.0
    for i in range(length):
        result += a[i] * b[i]
    return result


@kernel(fastmath={"contract"})
def add_multiple(factor: float, source: Array, target: Array, length: int) -> None:
    """target[:length] += factor * source[:length]"""
    for i in range(length):
        target[i] += factor * source[i]


def _address(context: Any, builder: Any, array_type: Any, array: Any, row: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [row])


def _broadcast(builder: Any, value: Any) -> Any:
    if isinstance(value, float):
        return _FLOATS([value] * WIDTH)
    if value.type == _FLOATS:
        return value
    index = ir.IntType(32)
    first = builder.insert_element(_FLOATS(ir.Undefined), value, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _multiply_add(builder: Any, *operands: Any) -> Any:
    return _call(builder, "fmuladd", operands)


def _call(builder: Any, name: str, operands: Any) -> Any:
    function = cgutils.get_or_insert_function(  # type: ignore[no-untyped-call]
        builder.module,
        ir.FunctionType(_FLOATS, [_FLOATS] * len(operands)),
        f"llvm.{name}.v{WIDTH}f64",
    )
    return builder.call(function, [_broadcast(builder, operand) for operand in operands])
