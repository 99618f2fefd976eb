"""The designs that can be asked for by name."""

from collections.abc import Callable

from pytest_vlse.arrays import Array
from pytest_vlse.designs.annealed import maximin, maxpro, maxpro_refined, s_optimal
from pytest_vlse.designs.orthogonal import orthogonal_array
from pytest_vlse.designs.sampling import halton, lhd, sobol, uniform
from pytest_vlse.designs.thesis import maximin_greedy, s_optimal_sweeps

_DESIGNS: tuple[Callable[..., Array], ...] = (
    uniform,
    lhd,
    sobol,
    halton,
    maximin,
    s_optimal,
    maxpro,
    maxpro_refined,
    maximin_greedy,
    s_optimal_sweeps,
    orthogonal_array,
)

BY_NAME = {design.__name__: design for design in _DESIGNS}
