"""Optimization: many local minima."""

from numpy import sin, sqrt

from pytest_vlse.arrays import Array
from pytest_vlse.functions.registry import AnyD, register


@register(
    "Schwefel 1981", "O", d=AnyD(5), box=(-500, 500), traits="additive differentiable multimodal"
)
def schwefel(x: Array) -> Array:
    return 418.9829 * x.shape[1] - (x * sin(sqrt(abs(x)))).sum(axis=1)
