"""Which members are fitted, in what order, and on how many of the runs."""

import math

import numpy as np
from scipy.special import expit

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.auto.blend import Blend
from pytest_vlse.emulators.auto.correlation import CAUCHY, GAUSSIAN, MATERN_32, MATERN_52
from pytest_vlse.emulators.auto.member import Member
from pytest_vlse.emulators.auto.recipes import Part, Recipe
from pytest_vlse.emulators.auto.search import Optimum, Search

_SUMS = Part.SCALES | Part.SUM
_SHARES = _SUMS | Part.SHARES
_WARPS = Part.BENDS | Part.LOG
_BOX_COX = Part.LOG | Part.POWER
# These are fitted both without and with noise, to see if there is any.
PILOTS = (
    Recipe(GAUSSIAN, Part.SCALES, fresh_starts=2),
    Recipe(MATERN_52, _SHARES, fresh_starts=0),
    Recipe(GAUSSIAN, _SHARES | _WARPS | _BOX_COX),
)
# A rough function should not pass for a noisy one, so it gets a rough member first.
ROUGH = Recipe(MATERN_32, _SHARES, fresh_starts=0)
OTHERS = (
    Recipe(GAUSSIAN, Part.SUM),
    Recipe(MATERN_52, Part.SUM, fresh_starts=0),
    Recipe(MATERN_52, Part.SUM | Part.NOISE),
    Recipe(GAUSSIAN, _SHARES),
    Recipe(CAUCHY, _SUMS | _WARPS, fresh_starts=0),
    Recipe(MATERN_52, _SHARES | _WARPS, fresh_starts=0),
    Recipe(GAUSSIAN, _SUMS | Part.RIDGE),
    Recipe(GAUSSIAN, _SUMS | Part.RIDGE | _WARPS),
    Recipe(GAUSSIAN, Part.SCALES | Part.HEIGHTS),
    Recipe(MATERN_52, Part.SCALES | Part.HEIGHTS | Part.BOWL, fresh_starts=0),
    Recipe(GAUSSIAN, Part.SCALES | Part.LINEAR),
    Recipe(GAUSSIAN, _SUMS | Part.SQUARES),
    Recipe(GAUSSIAN, Part.SCALES | Part.QUADRATIC),
    Recipe(GAUSSIAN, Part.SCALES | Part.SQUARES | _BOX_COX),
    Recipe(GAUSSIAN, Part.SQUARES | Part.RIDGE),
)
# The deviance that a nugget must gain for every member to get one.
_NOISY = 4.0
# The gain at which a nugget is as likely to be noise as detail too fine for the runs to show.
_EVEN_ODDS = 8.0
# Every recipe is tried on at most this many runs, or so many for each input.
_FIRST_RUNS, _FIRST_RUNS_PER_INPUT = 200, 8
# Parameters hardly change beyond this many runs.
_LAST_RUNS = 1200
# The members that go on to each larger set of runs, and the steps that they take there.
_ROUNDS = (7, 25), (4, 20), (3, 15)


def fit_blend(x: Array, y: Array, rng: np.random.Generator) -> Blend:
    """The weighted members for inputs (n, d) and outputs (n,) in [0, 1].

    On many runs, all recipes are tried on a few, and only the best go on to twice as many.
    """
    (n, d), order = x.shape, rng.permutation(len(y))
    sizes = [min(n, _LAST_RUNS)]
    while sizes[0] > 1.25 * max(_FIRST_RUNS, _FIRST_RUNS_PER_INPUT * d):
        sizes.insert(0, math.ceil(sizes[0] / 2))
    search = Search(x[order[: sizes[0]]], y[order[: sizes[0]]], rng)
    blend = _blend(search.found, search.x, search.y, _explore(search), rng)
    for size, (count, steps) in zip(sizes[1:], _ROUNDS, strict=False):
        search = Search(x[order[:size]], y[order[:size]], rng)
        for optimum in blend.finalists(count):
            search.refine(optimum, steps)
        blend = _blend(search.found, search.x, search.y, blend.noise_share, rng)
    if n > len(search.y):
        blend = _blend(search.found, x, y, blend.noise_share, rng)
    return blend


def _explore(search: Search) -> float:
    """Fit every recipe. Returns the share of a nugget that is taken to be noise."""
    exact = min(search.fit(recipe) for recipe in (*PILOTS, ROUGH))
    gain = exact - min(search.fit(recipe.with_noise()) for recipe in PILOTS)
    for recipe in dict.fromkeys(each.with_noise() if gain > _NOISY else each for each in OTHERS):
        search.fit(recipe)
    search.gain = gain
    return float(expit((gain - _EVEN_ODDS) / 2)) if gain > _NOISY else 0.0


def _blend(
    found: list[Optimum], x: Array, y: Array, noise_share: float, rng: np.random.Generator
) -> Blend:
    return Blend([Member(optimum, x, y) for optimum in found], x, noise_share, rng)
