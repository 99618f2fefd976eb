"""Space-filling designs: each maps (n, d, rng) to an (n, d) array in the unit cube."""

from collections.abc import Callable

from pytest_vlse.arrays import Array
from pytest_vlse.designs.sampling import halton, lhd, sobol, uniform

__all__ = ["BY_NAME", "halton", "lhd", "sobol", "uniform"]

BY_NAME: dict[str, Callable[..., Array]] = {
    design.__name__: design for design in (uniform, lhd, sobol, halton)
}
