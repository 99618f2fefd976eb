"""`AutoGP` on runs unlike the library's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc
from sklearn.base import clone

from pytest_vlse.emulators import GP, AutoGP
from pytest_vlse.emulators.auto.specs import uniformizing_warps

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def design(n, d, seed=0):
    return qmc.LatinHypercube(d, seed=seed).random(n)


def smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, 1]


def error(predicted, truth):
    return np.sqrt(np.mean((predicted - truth) ** 2)) / truth.std()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("function", "d", "most"),
    [
        pytest.param(lambda x: np.maximum(x.sum(axis=1) - 2.2, 0), 4, 0.35, id="hinge"),
        pytest.param(lambda x: 1 * (((x - 0.5) ** 2).sum(axis=1) < 0.1), 2, 0.7, id="yes or no"),
        pytest.param(lambda x: smooth(x) + 3 * (x[:, 0] > 0.5), 3, 0.4, id="jump"),
    ],
)
def test_plateaus_and_jumps(function, d, most, seed):
    x, points = design(40, d, seed), design(500, d, 99)
    mean, sd = AutoGP(0).fit(x, function(x)).predict(points, return_std=True)
    assert error(mean, function(points)) < most
    assert np.mean(abs(mean - function(points)) < 1.645 * sd) > 0.7


@pytest.mark.parametrize("seed", range(3))
def test_an_outlier_is_not_magnified(seed):
    x = design(40, 3, seed)
    y = smooth(x)
    y[3] += 20
    assert abs(AutoGP(0).fit(x, y).predict(design(2000, 3, 99))).max() < 3 * y.max()


def test_outputs_over_thirty_decades_are_not_magnified():
    x, points = design(30, 3, 2), design(500, 3, 99)
    y, truth = (10 ** (30 * each[:, 0] + each[:, 1]) for each in (x, points))
    assert AutoGP(0).fit(x, y).predict(points).max() < 10 * truth.max()


def test_a_power_law_is_followed_beyond_the_outputs_seen():
    x, corner = 0.2 + design(40, 3), np.array([[1.2, 1.2, 0.2]])
    y, truth = ((each ** [2, 1, -2]).prod(axis=1) for each in (x, corner))
    assert truth > 2 * y.max()
    assert_allclose(AutoGP(0).fit(x, y).predict(corner), truth, rtol=0.05)


@pytest.mark.parametrize("decades", [3, 6])
@pytest.mark.parametrize("sign", [1, -1])
def test_inputs_that_are_spaced_logarithmically(decades, sign):
    x, points = design(40, 3), 0.05 + 0.9 * design(500, 3, 99)
    fitted = AutoGP(0).fit(sign * 10 ** (decades * x), smooth(x))
    assert error(fitted.predict(sign * 10 ** (decades * points)), smooth(points)) < 0.02


def test_only_uneven_inputs_have_their_warps_moved():
    even = np.linspace(0, 1, 50)
    x = np.column_stack([even, even > 0.9, np.expm1(9 * even) / np.expm1(9)])
    assert_allclose(uniformizing_warps(x), [0, 0, 9], atol=0.5)


@pytest.mark.parametrize("n", [2, 3, 4])
def test_a_handful_of_runs_gives_no_certainty(n):
    for seed in range(5):
        x = design(n, 2, seed)
        sd = AutoGP(0).fit(x, smooth(x)).predict(design(100, 2, 99), return_std=True)[1]
        assert np.median(sd) > 0.05 * smooth(x).std()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_do_not_matter(unit):
    x, points, units = design(30, 3), design(200, 3, 99), np.array([1e-150, 1e150, 1])
    fitted = AutoGP(0).fit(x * units, unit * smooth(x))
    mean, sd = fitted.predict(points * units, return_std=True)
    assert error(mean / unit, smooth(points)) < 0.005
    assert 0 < np.median(sd / unit) < 0.005


@pytest.mark.parametrize("encode", [lambda k: k, lambda k: np.eye(4)[k]], ids=["codes", "one-hot"])
def test_categories(encode):
    def runs(x):
        kinds = (4 * x[:, 2]).astype(int)
        return np.c_[x[:, :2], encode(kinds)], smooth(x) + np.array([0, 2, -1, 1.5])[kinds]

    points, truth = runs(design(200, 3, 99))
    assert error(AutoGP(0).fit(*runs(design(40, 3))).predict(points), truth) < 0.01


def test_the_summary_does_not_pass_off_pure_noise_as_signal():
    x = design(40, 4)
    assert "mostly noise" in AutoGP(0).fit(x, np.random.default_rng(0).normal(size=40)).summary()
    assert "mostly noise" not in AutoGP(0).fit(x, smooth(x)).summary()


def test_a_clone_fits_the_same():
    x, points = design(20, 2), design(20, 2, 99)
    fitted = AutoGP(3).fit(x, smooth(x))
    assert_array_equal(clone(fitted).fit(x, smooth(x)).predict(points), fitted.predict(points))


def test_flexible_members_do_not_win_by_fitting_noise_in_many_inputs():
    slopes, points, errors = np.arange(1, 17) ** -0.8, design(300, 16, 99), []
    for seed in range(3):
        x = design(64, 16, seed)
        y = x @ slopes + np.random.default_rng(seed).normal(0, 0.2 * (x @ slopes).std(), 64)
        models = AutoGP(0), GP(nugget=True, random_state=0)
        errors.append([error(each.fit(x, y).predict(points), points @ slopes) for each in models])
    ours, plain = np.mean(errors, axis=0)
    assert ours < plain


def test_a_steep_warp_does_not_throw_points_just_beyond_the_runs():
    x = design(40, 2)
    x[0, 0] = 0
    fitted = AutoGP(0).fit(x, np.log(x[:, 0] + 0.002) + x[:, 1])
    first, beyond = fitted.predict([[0, 0.5], [-0.03, 0.5]])
    # The logarithm spans 6.2 over the runs.
    assert first - 3.1 < beyond < first


def test_only_an_exact_fit_follows_a_logarithm_beyond_the_runs():
    x = design(30, 1) + 0.1
    y, point = np.log(x[:, 0]), x.min() / 4
    exact, noisy = (
        AutoGP(0).fit(x, y + noise).predict([[point]])[0]
        for noise in (0, np.random.default_rng(0).normal(0, 0.01, 30))
    )
    assert exact == pytest.approx(np.log(point), abs=0.02)
    assert np.log(point) + 0.3 < noisy < y.min()
