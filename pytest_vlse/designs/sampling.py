"""Designs that are drawn, not searched for."""

import warnings

from pytest_vlse.arrays import Array
from pytest_vlse.streams import Seed, generator, permutations, uniforms


def uniform(n: int, d: int, rng: Seed = None) -> Array:
    """Independent uniform points, shape (n, d); the same under every NumPy version."""
    return uniforms(generator(rng), n, d)


def lhd(n: int, d: int, rng: Seed = None) -> Array:
    """A random Latin hypercube, shape (n, d); the same under every NumPy version."""
    rng = generator(rng)
    return (permutations(rng, n, d) + uniforms(rng, n, d)) / n


def sobol(n: int, d: int, rng: Seed = None) -> Array:
    """The first n points of a scrambled Sobol' sequence, shape (n, d)."""
    from scipy.stats import qmc

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The balance properties")
        return qmc.Sobol(d, seed=generator(rng)).random(n)


def halton(n: int, d: int, rng: Seed = None) -> Array:
    """The first n points of a scrambled Halton sequence, shape (n, d)."""
    from scipy.stats import qmc

    return qmc.Halton(d, seed=generator(rng)).random(n)
