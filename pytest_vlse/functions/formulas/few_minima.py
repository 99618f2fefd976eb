"""Optimization: the classic problems with a few minima."""

from numpy import cos, pi

from pytest_vlse.arrays import Array
from pytest_vlse.functions.registry import register

_BRANIN_BOX = {"x1": (-5, 10), "x2": (0, 15)}
_BRANIN = {"a": 1, "b": 5.1 / (4 * pi * pi), "c": 5 / pi, "r": 6, "s": 10, "t": 1 / (8 * pi)}
_WAVY = "differentiable multimodal"


@register(
    "Branin 1972; Dixon & Szegő 1978", "OE", box=_BRANIN_BOX, traits=_WAVY, parameters=_BRANIN
)
def branin(x: Array, a: float, b: float, c: float, r: float, s: float, t: float) -> Array:
    x1, x2 = x.T
    return a * (x2 - b * x1**2 + c * x1 - r) ** 2 + s * (1 - t) * cos(x1) + s
