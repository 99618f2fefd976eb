"""The quality of the annealed designs."""

from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import minimize

from pytest_vlse import designs
from pytest_vlse.designs import lhd, maxpro, maxpro_refined
from pytest_vlse.designs.criteria import measure

GOALS = {"maxpro": ("psi", 1), "maximin": ("min_distance", -1), "s_optimal": ("energy", 1)}

every_search = pytest.mark.parametrize("name", GOALS)


def loss(name, x):
    key, sign = GOALS[name]
    return sign * measure(x)[key]


def median_loss(name, n, d, **settings):
    return np.median(
        [loss(name, getattr(designs, name)(n, d, seed, **settings)) for seed in range(3)]
    )


@every_search
def test_finds_the_optimum_of_an_exhaustive_search(name):
    candidates = [(np.c_[range(6), order] + 0.5) / 6 for order in permutations(range(6))]
    assert median_loss(name, 6, 2) == pytest.approx(min(loss(name, x) for x in candidates))


@pytest.mark.parametrize(
    ("n", "d", "best"),
    [
        (20, 2, {"maxpro": 29.75, "maximin": -0.18, "s_optimal": 1195.5}),
        (50, 5, {"maxpro": 30.64, "maximin": -0.552, "s_optimal": 1816.1}),
        (80, 8, {"maxpro": 30.22, "maximin": -0.821, "s_optimal": 2644.8}),
        (160, 8, {"maxpro": 44.25, "maximin": -0.617, "s_optimal": 11056}),
    ],
)
@every_search
def test_beats_the_medians_of_smt_and_of_the_r_packages_maxpro_and_sfdesign(name, n, d, best):
    assert median_loss(name, n, d) <= best[name]


@every_search
def test_more_effort_gives_a_better_design(name):
    least, some, usual = (median_loss(name, 40, 4, effort=effort) for effort in (1e-9, 0.02, 1))
    assert least > some > usual


@every_search
@pytest.mark.parametrize(("n", "d"), [(3, 500), (20, 500), (1500, 2)])
def test_extreme_shapes_do_not_overflow_the_search(name, n, d):
    start = (np.floor(lhd(n, d, 0) * n) + 0.5) / n
    assert loss(name, getattr(designs, name)(n, d, 0, effort=0.02)) < loss(name, start)


@pytest.mark.parametrize(("n", "d"), [(6, 1), (20, 2), (30, 5), (20, 500)])
def test_refinement_lowers_psi_and_keeps_each_columns_order(n, d):
    start = maxpro(n, d, 0, effort=0.05, placement="ends")
    refined = maxpro_refined(n, d, 0, effort=0.05)
    assert measure(refined)["psi"] < measure(start)["psi"]
    assert np.array_equal(refined.argsort(axis=0), start.argsort(axis=0))
    assert (refined.min(axis=0) == 0).all()
    assert (refined.max(axis=0) == 1).all()


@pytest.mark.parametrize(("n", "d"), [(3, 2), (7, 1), (12, 3)])
def test_a_general_optimiser_cannot_improve_a_refined_design(n, d):
    refined = maxpro_refined(n, d, 0)
    polished = minimize(
        lambda values: measure(values.reshape(n, d))["psi"],
        refined.ravel(),
        bounds=np.clip(refined.reshape(-1, 1) + np.array([-0.01, 0.01]), 0, 1),
    )
    assert polished.fun == pytest.approx(measure(refined)["psi"], rel=1e-5)
