"""Screening: a few inputs matter, among many."""

from pytest_vlse.arrays import Array
from pytest_vlse.functions.registry import register


@register("Moon 2010", "S", d=3, traits="differentiable")
def moon_low(x: Array) -> Array:
    x1, x2, x3 = x.T
    return x1 + x2 + 3 * x1 * x3
