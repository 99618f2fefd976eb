import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import boxcox, qmc
from sklearn.exceptions import NotFittedError

from pytest_vlse.emulators import GP, AutoGP
from pytest_vlse.emulators.auto import correlation, fitting, warps
from pytest_vlse.emulators.auto.langevin import draw_parameters
from pytest_vlse.emulators.auto.posterior import Posterior
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.specs import TRENDS, MemberSpec, Part
from pytest_vlse.emulators.gp.trend import Trend

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

PROFILES = {
    correlation.GAUSSIAN: lambda h: np.exp(-(h**2)),
    correlation.CAUCHY: lambda h: 1 / (1 + h**2),
    correlation.MATERN_52: lambda h: (1 + 6**0.5 * h + 2 * h**2) * np.exp(-(6**0.5) * h),
    correlation.MATERN_32: lambda h: (1 + 2**0.5 * h) * np.exp(-(2**0.5) * h),
}


def design(n, d, seed=0):
    return qmc.LatinHypercube(d, seed=seed).random(n)


def smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, 1]


def scores(fitted, function):
    """The error as a share of the function's sd, and the coverage of 90% intervals."""
    points = design(500, fitted.n_features_in_, seed=99)
    mean, sd = fitted.predict(points, return_std=True)
    errors = mean - function(points)
    return np.sqrt(np.mean(errors**2)) / function(points).std(), np.mean(abs(errors) < 1.645 * sd)


def full_member(family, is_radial, repeats=1):
    """A posterior with every part but a trend, its runs, and two points in its space."""
    x, rng = design(21, 3).repeat(repeats, axis=0), np.random.default_rng(family)
    y = smooth(x) + rng.normal(0, 0.1, len(x))
    y = (y - y.min()) / np.ptp(y)
    runs = Runs.averaged(x, y, np.arange(21).repeat(repeats))
    if repeats > 1:
        runs = runs._replace(noise_shape=0.5 + runs.x[:, 0], fitted=0.1 + 0.8 * runs.y)
    parts = ~(TRENDS | Part.COMMON_MIXING | Part.INPUT_MIXING) if is_radial else ~TRENDS
    posterior = Posterior(MemberSpec(family, parts), Trend(runs.x[:, :0]), runs, np.zeros(3))
    centre = posterior.space.prior.centre
    return posterior, x, y, rng.normal(centre, 0.5, (2, len(centre)))


def dense_value(posterior, x, y, point, noise_shape=None):
    """-2 log posterior, straight from the formulas of the manual, with a row for each run."""
    prior, table, n = posterior.space.prior, posterior.space.table.copy(), len(y)
    table[prior.rows, prior.columns] = point
    log_scale, logit, g, amplitude_slopes = table[:4, :-1] + table[:4, -1:]
    ridges, (log_ridge_size, a, b, log_nugget) = table[4:6], table[6:, -1]
    features = np.exp(log_scale) * np.log1p(np.expm1(g) * x) / g
    features = np.column_stack([features, np.exp(log_ridge_size) * features @ ridges[:, :-1].T])
    profile = PROFILES[posterior.spec.family]
    if Part.COMMON_MIXING in posterior.spec.parts:
        w = 1 / (1 + np.exp(-np.append(logit, ridges[:, -1])))
        r = profile(abs(features[:, None] - features))
        k = ((1 - w + w * r).prod(axis=2) - (1 - w).prod()) / (1 - (1 - w).prod())
    else:
        k = profile(cdist(features, features))
    amplitudes = np.exp((x - 0.5) @ amplitude_slopes)
    noise = np.exp(log_nugget) * (amplitudes**2 if noise_shape is None else noise_shape)
    k = np.outer(amplitudes, amplitudes) * k + np.diag(noise)
    inverse, z, log_slopes = np.linalg.inv(k), y, np.zeros(n)
    if a:
        shifted = 1 + np.expm1(a) * y
        z, log_slopes = boxcox(shifted, b / a), np.log(abs(np.expm1(a)) * shifted ** (b / a - 1))
    residuals = z - inverse.sum(axis=0) @ z / inverse.sum()
    deviance = (n - 1) * (np.log(residuals @ inverse @ residuals) - 2 * log_slopes.mean())
    penalty = 5 * np.log1p(((point - prior.centre) / prior.spread) ** 2 / 4).sum()
    return deviance + np.linalg.slogdet(k)[1] + np.log(inverse.sum()) + penalty


@pytest.mark.parametrize("is_radial", [False, True])
@pytest.mark.parametrize("family", PROFILES)
def test_the_posterior_is_that_of_dense_algebra(family, is_radial):
    posterior, x, y, points = full_member(family, is_radial)
    expected = [dense_value(posterior, x, y, point) for point in points]
    assert_allclose(np.diff(posterior.values(points)), np.diff(expected), rtol=1e-7)


def test_the_means_of_repeated_runs_give_the_posterior_of_all_runs():
    posterior, x, y, points = full_member(correlation.MATERN_52, is_radial=False, repeats=3)
    points[:, np.isin(posterior.space.prior.rows, [warps.OUTPUT_WARP, warps.BOX_COX])] = 0
    expected = [dense_value(posterior, x, y, point, 0.5 + x[:, 0]) for point in points]
    assert len(posterior.work.y) == 21
    assert_allclose(np.diff(posterior.values(points)), np.diff(expected), rtol=1e-7)


@pytest.mark.parametrize("repeats", [1, 3])
@pytest.mark.parametrize("is_radial", [False, True])
@pytest.mark.parametrize("family", PROFILES)
def test_the_gradient_is_that_of_differences(family, is_radial, repeats):
    posterior, _, _, (point, _) = full_member(family, is_radial, repeats)
    steps = 1e-5 * np.eye(len(point))
    expected = (posterior.values(point + steps) - posterior.values(point - steps)) / 2e-5
    posterior.mode([point], steps=0)
    assert_allclose(posterior.descent.slope, expected, atol=1e-5)


def test_langevin_draws_have_the_posterior_s_mean_and_most_of_its_spread():
    x = design(30, 2)
    y = smooth(x) + np.random.default_rng(0).normal(0, 0.1, 30)
    runs, spec = Runs.single(x, y).rescaled()[0], MemberSpec(correlation.MATERN_52, Part.NUGGET)
    posterior = Posterior(spec, Trend(x[:, :0]), runs, np.zeros(2))
    grid = np.array([*itertools.product(np.linspace(-4, 3, 60), np.linspace(-16, 2, 90))])
    density = softmax(-posterior.values(grid) / 2)
    mean = density @ grid
    sd = np.sqrt(density @ (grid - mean) ** 2)
    posterior.mode([np.array([2.0, 0.0])], steps=0)
    draws = np.random.default_rng(1).normal(size=(4000, 2))
    draw_parameters(posterior.work, posterior.derivatives, posterior.descent, draws)
    assert_allclose((draws[20:].mean(axis=0) - mean) / sd, 0, atol=0.3)
    assert_allclose(draws[20:].std(axis=0) / sd, 0.7, atol=0.2)


@pytest.mark.parametrize(("a", "b"), [(0, 0), (3, 0), (-3, 0), (0, 2), (5, -2), (-5, -4)])
def test_the_output_s_warp_is_undone(a, b):
    table, y, warped = np.zeros((warps.ROWS, 2)), np.linspace(0, 1, 9), np.empty((3, 9))
    table[[warps.OUTPUT_WARP, warps.BOX_COX], -1] = a, b
    warps.warp_outputs(table, np.array([y, y, 0 * y]), warped, np.empty((3, 9)))
    z, wide = warped[0], np.linspace(-1e3, 1e3, 999)
    limits = z.min(), z.max(), 1e6
    for values in (z, wide):
        warps.unwarp_outputs(table, values, limits)
    assert_allclose(z, y, atol=1e-12)
    assert (np.diff(wide) >= 0).all()


@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: ((0.2 + x) ** [2, -1, 1.5, -0.5]).prod(axis=1), id="power law"),
        pytest.param(lambda x: np.sin(x @ [3, -2, 4, 1]), id="ridge"),
        pytest.param(lambda x: np.sin(5 * x + [0, 1, 2, 3]).sum(axis=1), id="sum"),
        pytest.param(lambda x: np.exp(-6 * ((x - 0.4) ** 2).sum(axis=1)), id="peak"),
    ],
)
def test_structure_that_a_plain_process_misses(function):
    x = design(40, 4)
    ours, plain = (
        scores(kind(random_state=0).fit(x, function(x)), function) for kind in (AutoGP, GP)
    )
    assert ours[0] < 0.3 * plain[0]


@pytest.mark.parametrize("n", [60, 300])
def test_noise_is_found(n):
    x, points, rng = design(n, 2), design(2000, 2, seed=1), np.random.default_rng(0)
    fitted = AutoGP(0).fit(x, 100 * smooth(x) + rng.normal(0, 10, n))
    assert fitted.noise_sd_ == pytest.approx(10, rel=0.25)
    assert scores(fitted, lambda x: 100 * smooth(x))[0] < 0.07
    mean, sd = fitted.predict(points, return_std=True, include_noise=True)
    runs = 100 * smooth(points) + rng.normal(0, 10, len(points))
    assert np.mean(abs(runs - mean) < 1.645 * sd) == pytest.approx(0.9, abs=0.08)


def test_repeated_runs_show_the_noise():
    x = design(8, 2).repeat(5, axis=0)
    y = smooth(x) + np.random.default_rng(0).normal(0, 0.05, len(x))
    pooled = np.sqrt(y.reshape(8, 5).var(axis=1, ddof=1).mean())
    assert AutoGP(0).fit(x, y).noise_sd_ == pytest.approx(pooled, rel=0.15)


def test_runs_without_noise_are_passed_through():
    x = design(25, 2)
    fitted = AutoGP(0).fit(x, smooth(x))
    assert fitted.noise_sd_ == 0
    assert_allclose(fitted.predict(x), smooth(x), atol=1e-4)


def test_importances_are_ishigami_s_total_effects():
    x = np.pi * (2 * design(150, 4) - 1)
    y = np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2
    totals = np.array([0, 0.5576, 0.4424, 0.2437, 0])
    shares = AutoGP(0).fit(np.insert(x, 0, 3.0, axis=1), y).importances_
    assert_allclose(shares, totals / totals.sum(), atol=0.03)
    assert shares.sum() == pytest.approx(1)


def test_it_shows_what_it_chose():
    runs = pd.DataFrame(0.1 + design(30, 3), columns=["load", "width", "colour"])
    fitted = AutoGP(0).fit(runs, runs.load**1.5 / runs.width**2)
    first = fitted.members_[0]
    assert sum(member.weight for member in fitted.members_) == pytest.approx(1)
    assert (first.input_warps[:2] > 1).all()
    assert first.output_warp > 1
    summary = fitted.summary()
    for words in ("Noise: none found", first.description, "low values of width"):
        assert words in summary
    assert "colour" not in summary
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(runs), fitted.predict(runs))


def test_there_is_nothing_to_show_of_a_constant_or_before_a_fit():
    with pytest.raises(NotFittedError):
        AutoGP().summary()
    fitted = AutoGP(0).fit(design(9, 2), np.arange(9.0)).fit(design(9, 2), np.ones(9))
    assert fitted.summary() == "The output is constant."
    assert_array_equal(fitted.importances_, 0)


@pytest.mark.parametrize("levels", [3, 4, 5])
def test_a_full_factorial(levels):
    x = np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=2)))
    error, coverage = scores(AutoGP(0).fit(x, smooth(x)), smooth)
    assert error < 0.3
    assert coverage > 0.7


def test_an_optimiser_s_cluster_with_rounded_outputs():
    steps = np.random.default_rng(0).normal(size=(20, 2)) * np.geomspace(0.1, 1e-5, 20)[:, None]
    x = np.vstack([design(30, 2), 0.4 + steps])
    error, coverage = scores(AutoGP(0).fit(x, smooth(x).round(3)), smooth)
    assert error < 0.01
    assert coverage > 0.7


@pytest.mark.parametrize(("n", "d"), [(60, 20), (50, 170)])
def test_many_idle_inputs(n, d):
    x = design(n, d)
    fitted = AutoGP(0).fit(x, smooth(x))
    assert scores(fitted, smooth)[0] < 0.1
    assert fitted.importances_[:2].sum() > 0.98


def test_an_output_that_differs_at_one_run_of_many():
    x, y = design(260, 1), np.zeros(260)
    y[7] = 1
    assert np.median(abs(AutoGP(0).fit(x, y).predict(x))) < 0.01


def test_runs_beyond_exact_algebra_are_used(monkeypatch):
    def waves(x):
        return np.sin(25 * x[:, 0] ** 2) * np.cos(20 * x[:, 1]) + np.sin(30 * x.prod(axis=1))

    monkeypatch.setattr(fitting, "MOST_EXACT_RUNS", 110)
    x = design(1000, 2)
    fitted = AutoGP(0).fit(x, waves(x))
    error, coverage = scores(fitted, waves)
    assert fitted.members_[0].description == "VecchiaGP"
    assert error < 0.1
    assert coverage > 0.7


@pytest.mark.parametrize("levels", [5, 6])
def test_a_grid_is_fitted_between_its_levels_as_well_as_by_a_plain_process(levels):
    x = np.array(list(itertools.product(np.linspace(0, 1, levels), repeat=2)))
    ours, plain = (scores(kind(random_state=0).fit(x, smooth(x)), smooth) for kind in (AutoGP, GP))
    assert ours[0] < 1.5 * plain[0]
