"""Optimization: bowls and plates."""

from numpy import cos, pi

from pytest_vlse.arrays import Array
from pytest_vlse.functions.registry import AnyD, register

_BOHACHEVSKY = "Bohachevsky, Johnson & Stein 1986"
HEDAR = "Hedar's collection"
NEUMAIER = "Neumaier, in Hedar's collection"


@register(_BOHACHEVSKY, "O", d=2, box=(-100, 100), traits="additive differentiable multimodal")
def bohachevsky_1(x: Array) -> Array:
    """A plain bowl at the scale of its box; the local minima lie near the origin."""
    x1, x2 = x.T
    return x1**2 + 2 * x2**2 - 0.3 * cos(3 * pi * x1) - 0.4 * cos(4 * pi * x2) + 0.7


@register(NEUMAIER, "O", d=AnyD(5, least=2), box=lambda d: (-(d**2), d**2), traits="differentiable")
def trid(x: Array) -> Array:
    """The box is [-d^2, d^2]."""
    return ((x - 1) ** 2).sum(axis=1) - (x[:, :-1] * x[:, 1:]).sum(axis=1)
