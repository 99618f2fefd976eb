"""Runs as they come from a grid, an optimiser or a spreadsheet."""

from itertools import product

import numpy as np
import pytest

from pytest_vlse import methods
from pytest_vlse.emulators.gaps import Gaps

RNG = np.random.default_rng(0)
SPREAD, NEW = RNG.random((40, 2)), RNG.random((300, 2))
GRID = np.array([*product(np.linspace(0, 1, 4), repeat=2)])
CLUSTER = np.vstack([SPREAD, 0.4 + 1e-4 * RNG.normal(size=(20, 2))])
FILLET = RNG.choice([0.6, np.nextafter(0.6, 1)], len(SPREAD))


def truth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, 1]


CASES = {
    "grid": (GRID, truth(GRID), NEW),
    "cluster": (CLUSTER, truth(CLUSTER).round(3), NEW),
    "rounding": (np.c_[SPREAD, FILLET], truth(SPREAD), np.insert(NEW, 2, np.float32(0.6), axis=1)),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", ["vecchia", "rgasp", "rgasp_nugget", "pce", "mlp"])
def test_fits_and_intervals_are_sound(name, case):
    x, y, new = CASES[case]
    model = methods.build(name)
    model.random_state = 0
    mean, sd = model.fit(x, y).predict(new, return_std=True)
    assert np.mean((mean - truth(new)) ** 2) < 0.02 * truth(new).var()
    assert np.mean(np.abs(mean - truth(new)) < 1.645 * sd) > 0.7
    assert np.median(sd) < 0.5 * truth(new).std()


def test_gaps_widen_only_between_the_levels_of_an_input_that_uses_them_all():
    points = np.array([[1 / 3, 0.5], [0.5, 1 / 3]])
    on_a_level, between = Gaps(GRID, truth).widen(points, 0.0)
    assert on_a_level == pytest.approx(0, abs=1e-12)
    assert between > 0.01
    assert not Gaps(SPREAD, truth).widen(points, 0.0).any()
