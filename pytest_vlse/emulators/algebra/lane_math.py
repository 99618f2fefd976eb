"""Functions beyond sums and products, on `WIDTH` floats at once."""

import math
import struct
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types

from pytest_vlse.emulators.algebra.lanes import WIDTH, Lanes

_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


@_intrinsic
def magnitude(_: Any, values: Any) -> Any:
    """abs(values)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], _BITS)
        return builder.bitcast(builder.and_(bits, _BITS(2**63 - 1)), _FLOATS)

    return Lanes()(values), emit


@_intrinsic
def positive_part(_: Any, values: Any) -> Any:
    """max(values, 0)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = _FLOATS(0.0)
        return builder.select(builder.fcmp_ordered("<", args[0], zero), zero, args[0])

    return Lanes()(values), emit


@_intrinsic
def quotient(_: Any, a: Any, b: Any) -> Any:
    """a / b"""
    return Lanes()(a, b), lambda context, builder, signature, args: builder.fdiv(*args)


@_intrinsic
def total(_: Any, values: Any) -> Any:
    """sum(values)"""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [builder.extract_element(args[0], ir.IntType(32)(lane)) for lane in range(WIDTH)]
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
        bits = builder.bitcast(args[0], _BITS)
        k = builder.ashr(builder.sub(bits, _BITS(_bits_of(math.sqrt(0.5)))), _BITS(52))
        m = builder.bitcast(builder.sub(bits, builder.shl(k, _BITS(52))), _FLOATS)
        # log m = 2 artanh s, and |s| < 0.172.
        s = builder.fdiv(builder.fsub(m, _FLOATS(1.0)), builder.fadd(m, _FLOATS(1.0)))
        square, series = builder.fmul(s, s), _FLOATS(2 / 19)
        for odd in range(17, 0, -2):
            series = plus_product(_FLOATS(2 / odd), series, square)
        # AVX2 converts 32-bit integers only.
        twos = builder.sitofp(builder.trunc(k, ir.VectorType(ir.IntType(32), WIDTH)), _FLOATS)
        return plus_product(builder.fmul(s, series), twos, _FLOATS(math.log(2)))

    return Lanes()(values), emit


def _bits_of(value: float) -> int:
    return int.from_bytes(struct.pack(">d", value))
