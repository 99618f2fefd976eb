"""The functions of Chen, Loeppky, Sacks & Welch (2016), and the Gaussian process draws."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from pytest_vlse.functions import get

REFERENCE = json.loads((Path(__file__).parent / "data/chen.json").read_bytes())


def column(name, key):
    return np.array([point[key] for point in REFERENCE[name]["points"]])


@pytest.mark.parametrize("time", [30, 60])
def test_g_protein_matches_stored_solutions(time):
    f = get("g_protein", time=time)
    x = f.from_unit(column("g_protein", "u"))
    np.testing.assert_allclose(x, column("g_protein", "natural"), rtol=1e-6)
    np.testing.assert_allclose(f(x), column("g_protein", f"y_t{time}"), rtol=0, atol=1e-6)


@pytest.mark.parametrize(("time", "error"), [(1, 1e-4), (5, 1e-4), (600, 1e-6)])
def test_g_protein_matches_a_stiff_solver_at_other_times(time, error):
    def slope(_, eta, u1, u6, u7, x):
        bind, split = u1 * eta[0] * x - 5e-3 * eta[1], u6 * eta[1] * eta[2]
        join = (1e4 - eta[2] - eta[3]) * (1e4 - eta[2])
        return [8 - bind - 1e-3 * eta[0], bind - 2e-3 * eta[1], join - split, split - u7 * eta[3]]

    f = get("g_protein", time=time)
    for x in f.from_unit([[1, 1, 0, 1], [0.2, 0.7, 0.4, 0.5]]):
        path = solve_ivp(slope, (0, time), [8e3, 0, 1e4, 0], "LSODA", args=x, rtol=1e-10, atol=1e-9)
        assert f(x)[0] == pytest.approx(1 - path.y[2, -1] / 1e4, abs=error)


def test_ptw_matches_two_other_codes():
    f = get("ptw")
    np.testing.assert_allclose(
        [f.lower, f.upper], [REFERENCE["ptw"][k] for k in ("lower", "upper")]
    )
    y = f(f.from_unit(column("ptw", "u")))
    np.testing.assert_allclose(y, column("ptw", "y"), rtol=1e-9)
    np.testing.assert_allclose(y, column("ptw", "y_impala"), rtol=1e-5)


def test_ptw_cuts_y_inf_to_s_inf():
    f, case = get("ptw"), REFERENCE["ptw"]["constraint_case"]
    assert f(f.from_unit(case["u"]))[0] == pytest.approx(case["y_clipped"], rel=1e-9)


def test_the_supplements_borehole_differs_only_in_its_range_of_r():
    usual, narrow = get("borehole"), get("borehole_chen")
    assert (usual.upper - narrow.upper).tolist() == [0, 45_000, 0, 0, 0, 0, 0, 0]
    x = narrow.from_unit(np.full(8, 0.3))
    assert narrow(x) == usual(x)


def test_the_2d_function():
    f = get("chen_2d")
    np.testing.assert_allclose(f(f.from_unit([[0, 0], [1, 0.5]])), np.sin([1 / 0.09, 1 / 0.65]))


@pytest.mark.parametrize(
    ("settings", "factor"),
    [
        ({}, lambda theta, h: np.exp(-theta * h**2)),
        (
            {"correlation": "power_exp", "power": [1, 1.5]},
            lambda theta, h: np.exp(-theta * h ** [1, 1.5]),
        ),
        ({"correlation": "matern1"}, lambda theta, h: (1 + theta * h) * np.exp(-theta * h)),
        (
            {"correlation": "matern2"},
            lambda theta, h: (1 + theta * h + (theta * h) ** 2 / 3) * np.exp(-theta * h),
        ),
    ],
    ids=["gauss", "power_exp", "matern1", "matern2"],
)
def test_draws_have_the_stated_covariance(settings, factor):
    theta, draws = np.array([4, 0.7]), 600
    x = np.array([[0, 0], [0.05, 0], [0.4, 0], [0, 0.1], [0, 0.9], [0.3, 0.6], [1, 1]])
    y = np.array(
        [get("gp_realization", 2, seed=s, theta=theta, **settings)(x) for s in range(draws)]
    )
    # Each is a mean of squared normals, whose relative standard error is sqrt(2 / draws).
    within = 3.5 * np.sqrt(2 / draws)
    np.testing.assert_allclose((y**2).mean(axis=0), 1, rtol=within)
    variogram = ((y[:, 1:] - y[:, :1]) ** 2).mean(axis=0) / 2
    np.testing.assert_allclose(variogram, 1 - factor(theta, x[1:]).prod(axis=1), rtol=within)


def test_a_draw_is_as_hard_to_predict_as_a_true_gaussian_process():
    """Whitening by the exact correlation magnifies any flaw in the draw's fine structure."""
    x, theta = np.random.default_rng(0).random((100, 5)), [6.7232, 2.4992, 0.6752, 0.0992, 0.0032]
    root = np.linalg.cholesky(np.exp(-((x[:, None] - x) ** 2) @ theta))
    y = np.array([get("gp_realization", 5, seed=seed, theta=theta)(x) for seed in range(40)])
    assert np.linalg.solve(root, y.T).var() == pytest.approx(1, abs=0.15)


def test_the_trend_is_added_and_a_theta_of_zero_is_inert():
    x = np.random.default_rng(0).random((300, 3))
    plain, sloped = (get("gp_realization", theta=[1, 2, 0], trend=t) for t in (0, [10, 0, -1]))
    np.testing.assert_allclose(sloped(x) - plain(x), 10 * x[:, 0] - x[:, 2], atol=1e-12)
    np.testing.assert_allclose(plain(x), plain(x * [1, 1, 0]), atol=1e-12)
    assert (plain.inert, sloped.inert) == (("x3",), ())
    assert "nondifferentiable" in get("gp_realization", correlation="power_exp", power=1.9).traits


@pytest.mark.parametrize(
    ("settings", "pinned"),
    [
        ({}, 1.334518184515),
        ({"seed": 7, "correlation": "power_exp", "power": 1.2}, 0.996756470792),
        ({"correlation": "matern2"}, -0.019371638662),
    ],
)
def test_draws_never_change(settings, pinned):
    """Baselines depend on these values."""
    assert get("gp_realization", **settings)([0.1, 0.5, 0.9])[0] == pytest.approx(pinned, abs=1e-10)
