"""Space-filling designs: each maps (n, d, rng) to an (n, d) array in the unit cube."""

from pytest_vlse.designs import criteria
from pytest_vlse.designs.annealed import maximin, maxpro, maxpro_refined, s_optimal
from pytest_vlse.designs.catalogue import BY_NAME
from pytest_vlse.designs.orthogonal import orthogonal_array
from pytest_vlse.designs.sampling import halton, lhd, sobol, uniform
from pytest_vlse.designs.thesis import maximin_greedy, s_optimal_sweeps
from pytest_vlse.designs.variants import equivalent

__all__ = [
    "BY_NAME",
    "criteria",
    "equivalent",
    "halton",
    "lhd",
    "maximin",
    "maximin_greedy",
    "maxpro",
    "maxpro_refined",
    "orthogonal_array",
    "s_optimal",
    "s_optimal_sweeps",
    "sobol",
    "uniform",
]
