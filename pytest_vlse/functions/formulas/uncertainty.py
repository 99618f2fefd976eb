"""Uncertainty quantification."""

from numpy import cos, sin

from pytest_vlse.arrays import Array
from pytest_vlse.functions.registry import register


@register("Oakley & O'Hagan 2002", "U", d=2, box=(-0.01, 0.01), traits="additive differentiable")
def oakley_ohagan_2d(x: Array) -> Array:
    """Almost a plane on this box."""
    x1, x2 = x.T
    return 5 + x1 + x2 + 2 * cos(x1) + 2 * sin(x2)
