"""`AutoGP` on what real simulators give: wrong runs, categories, bounds, noise and jumps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import lognorm, qmc

import pytest_vlse as vlse
from pytest_vlse.core.errors import InputError
from pytest_vlse.emulators import AutoGP, RobustGP
from pytest_vlse.emulators.auto import fitting, outliers
from pytest_vlse.emulators.auto.intervals import Z_90, quantile
from pytest_vlse.emulators.auto.outliers import are_far_off
from pytest_vlse.emulators.auto.trees import Trees
from pytest_vlse.study.adapters import uncertainty

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def design(n, d, seed=0):
    return qmc.LatinHypercube(d, seed=seed).random(n)


def smooth(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2 + x[:, 0] * x[:, 1]


def error(model, function):
    points = design(400, model.n_features_in_, 99)
    return (
        np.sqrt(np.mean((model.predict(points) - function(points)) ** 2)) / function(points).std()
    )


def coverage(bounds, y):
    return np.mean((bounds[0] <= y) & (y <= bounds[1]))


@pytest.mark.parametrize("rows", [[10], [3, 25]])
@pytest.mark.parametrize("shift", [-1.5, 40])
def test_wrong_runs_are_named_and_do_no_harm(rows, shift):
    x = design(40, 3)
    y = smooth(x)
    clean = AutoGP(0).fit(np.delete(x, rows, axis=0), np.delete(y, rows))
    y[rows] += shift
    fitted = AutoGP(0).fit(x, y)
    assert (fitted.outliers_.tolist(), clean.outliers_.tolist()) == (rows, [])
    assert error(fitted, smooth) < max(1.5 * error(clean, smooth), 1e-3)
    assert f"counted from 0: {rows[0]}" in fitted.summary()


@pytest.mark.parametrize("seed", range(3))
def test_a_wrong_run_is_found_where_only_a_warped_member_fits_the_rest(seed):
    x = design(60, 6, seed)
    y = np.exp(x.sum(axis=1) * 1.5)
    row = np.argsort(y)[30]
    y[row] += 3 * y.std()
    assert AutoGP(0).fit(x, y).outliers_.tolist() == [row]


@pytest.mark.parametrize("rows", [[], [7, 300, 301]])
def test_wrong_runs_are_found_among_too_many_for_an_exact_fit(rows, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_EXACT_RUNS", 220)
    monkeypatch.setattr(outliers, "_SAMPLED_OTHERS", 100)
    x = design(500, 2)
    y = smooth(x)
    y[rows] += 3
    fitted = AutoGP(0).fit(x, y)
    assert fitted.outliers_.tolist() == rows
    assert error(fitted, smooth) < 1e-4


def test_a_wrong_repeat_of_a_run_does_not_prove_noise():
    x = design(30, 2)[[*range(30), 4]]
    y = smooth(x)
    y[30] += 2
    fitted = AutoGP(0).fit(x, y)
    assert (fitted.outliers_.tolist(), fitted.noise_sd_) == ([30], 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: smooth(x) + 4 * np.exp(-60 * ((x - 0.6) ** 2).sum(1)), id="bump"),
        pytest.param(lambda x: (0.05 + x.sum(axis=1)) ** -3, id="corner"),
    ],
)
def test_true_peaks_are_kept(function, seed):
    x = design(60, 2, seed)
    assert not len(AutoGP(0).fit(x, function(x)).outliers_)


def test_a_fill_value_is_set_aside_beside_an_ordinary_wrong_run():
    x = design(30, 2)
    y = smooth(x)
    y[[3, 20]] = 9.97e36, y[20] + 8
    fitted = AutoGP(0).fit(x, y)
    assert fitted.outliers_.tolist() == [3, 20]
    assert error(fitted, smooth) < 0.01
    assert np.argsort(abs(fitted.loo_errors_))[-2:].tolist() == [20, 3]


def test_the_tail_of_a_peak_does_not_make_its_top_a_fill_value():
    assert not are_far_off(10.0 ** -np.arange(0, 200, 10)).any()
    assert not are_far_off(np.eye(20)[0]).any()


def test_a_wrong_run_does_not_hide_the_noise():
    x = design(40, 2)
    y = smooth(x) + np.random.default_rng(0).normal(0, 0.05, 40)
    y[7] = -999_999
    assert AutoGP(0).fit(x, y).noise_sd_ == pytest.approx(0.05, rel=0.5)


def with_categories(n, seed, codes):
    x = design(n, 3, seed)
    kinds = (5 * x[:, 2]).astype(int)
    y = smooth(x) * np.array([1, 3, 0.5, 2, 1.5])[kinds]
    return np.c_[x[:, :2], np.array(codes)[kinds]], y


def test_the_codes_of_categories_do_not_matter():
    predictions = []
    for codes in ([0, 1, 2, 3, 4], [3, 0, 4, 1, 2]):
        points, truth = with_categories(100, 99, codes)
        fitted = AutoGP(0).fit(*with_categories(60, 0, codes), levels=[None, None, 5])
        predictions.append(fitted.predict(points, return_std=True))
    assert_array_equal(*predictions)
    assert np.std(predictions[0][0] - truth) < 0.03 * truth.std()
    assert fitted.importances_.min() > 0.05


def test_a_category_that_no_run_has_is_uncertain():
    fitted = AutoGP(0).fit(*with_categories(60, 0, range(5)), levels=[None, None, 6])
    seen, unseen = fitted.predict([[0.4, 0.5, 2], [0.4, 0.5, 5]], return_std=True)[1]
    assert unseen > 10 * seen


@pytest.mark.parametrize("count", [1, 2, 4])
def test_a_new_category_is_as_uncertain_as_the_others_differ(count):
    x, y = with_categories(60, 0, range(5))
    is_seen = x[:, 2] < count
    fitted = AutoGP(0).fit(x[is_seen], y[is_seen], levels=[None, None, 5])
    lower, upper = fitted.predict_interval(x[x[:, 2] == 4])
    assert np.mean((lower <= y[x[:, 2] == 4]) & (y[x[:, 2] == 4] <= upper)) > 0.8


def test_a_frame_declares_its_categories_and_other_codes_are_refused():
    x, y = with_categories(30, 0, [10, 20, 30, 40, 50])
    frame = pd.DataFrame(x, columns=["a", "b", "kind"]).astype({"kind": "category"})
    declared = AutoGP(0).fit(x, y, levels=[None, None, 5])
    assert_allclose(AutoGP(0).fit(frame, y).loo_errors_, declared.loo_errors_)
    with pytest.raises(InputError, match=r"Input 3 has the value 25, .* are 10, 20"):
        declared.predict([[0.5, 0.5, 25]])
    with pytest.raises(InputError, match="'kind' must hold numbers"):
        AutoGP(0).fit(frame.assign(kind="sand"), y)


@pytest.mark.parametrize(
    ("levels", "words"),
    [([5], "each of the 3 inputs"), ([None, None, 4], "5 distinct"), ([None, None, 2.5], "2.5")],
)
def test_bad_levels_are_refused(levels, words):
    with pytest.raises(InputError, match=words):
        AutoGP(0).fit(*with_categories(20, 0, range(5)), levels=levels)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: np.maximum(smooth(x) - 0.8, 0), id="floor"),
        pytest.param(lambda x: 10 ** (-12 * x[:, 0] - 3 * x[:, 1] ** 2), id="decades"),
        pytest.param(lambda x: np.floor(6 * x[:, 0] * x[:, 1]), id="counts"),
    ],
)
def test_an_output_keeps_its_sign(function, sign):
    x, points = design(30, 2), design(400, 2, 99)
    fitted = AutoGP(0).fit(x, sign * function(x))
    bounds = fitted.predict_interval(points)
    assert (sign * np.array([fitted.predict(points), *bounds]) >= 0).all()
    assert coverage(bounds, sign * function(points)) > 0.75


def test_a_clear_trend_may_cross_zero():
    x = 0.1 + design(15, 2)
    assert_allclose(AutoGP(0).fit(x, x.sum(axis=1)).predict([[-0.2, 0.0]]), -0.2, atol=0.01)


def test_quantiles_are_those_of_a_lognormal():
    exact = lognorm(0.6).ppf([0.05, 0.5, 0.95, 0.975])
    sd = (exact[2] - exact[0]) / (2 * Z_90)
    assert_allclose(quantile(exact[1], sd, np.array(0.6), 1.959964), exact[3], rtol=1e-6)


@pytest.mark.parametrize("repeats", [1, 10])
def test_intervals_follow_the_skew_of_the_noise(repeats):
    rng, x = np.random.default_rng(0), design(200 // repeats, 1).repeat(repeats, axis=0)
    fitted = AutoGP(0).fit(x, (1 + 3 * x[:, 0]) * rng.lognormal(0, 0.6, 200))
    points = design(2000, 1, 99)
    runs = (1 + 3 * points[:, 0]) * rng.lognormal(0, 0.6, 2000)
    lower, upper = fitted.predict_interval(points, include_noise=True)
    assert_allclose([np.mean(runs < lower), np.mean(runs > upper)], 0.05, atol=0.04)
    assert_allclose(fitted.predict([[0.5]]), 2.5 * np.exp(0.18), rtol=0.12)


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_bad_level_is_refused(level):
    with pytest.raises(InputError, match="between 0 and 1"):
        AutoGP(0).fit([[0], [1]], [1, 1]).predict_interval([[0]], level)


def test_unresolved_detail_is_covered_unless_it_is_declared_as_noise():
    def rippled(x):
        return smooth(x) + 0.1 * np.sin(900 * x[:, 0]) * np.sin(700 * x[:, 1])

    x, points = design(100, 2), design(1000, 2, 99)
    fitted = AutoGP(0).fit(x, rippled(x))
    assert coverage(fitted.predict_interval(points), rippled(points)) == pytest.approx(
        0.9, abs=0.06
    )
    declared = uncertainty.predict(fitted, points, 0.9, include_noise=False)
    bounds = declared["lower"], declared["upper"]
    assert_array_equal(bounds, fitted.predict_interval(points, include_noise=False))
    assert coverage(bounds, rippled(points)) < 0.7 < coverage(bounds, smooth(points))
    assert np.std(fitted.loo_errors_) == pytest.approx(0.055, rel=0.3)


@pytest.mark.parametrize(("sites", "repeats"), [(250, 1), (40, 5), (40, 500)])
def test_noise_that_varies(sites, repeats):
    def sd(x):
        return 0.03 * np.exp(3 * x[:, 1])

    x, points = design(sites, 2).repeat(repeats, axis=0), design(300, 2, 99)
    fitted = AutoGP(0).fit(x, smooth(x) + np.random.default_rng(0).normal(0, sd(x)))
    assert np.sqrt(np.mean(np.log(fitted.noise_sd(points) / sd(points)) ** 2)) < 0.25
    assert len(fitted._fitted.ensemble.runs.y) == sites
    default, whole = (fitted.predict(points, True, each)[1] for each in (None, True))
    left_out = fitted.noise_sd(points) if repeats > 1 else 0
    assert_allclose(np.hypot(default, left_out), whole)
    assert_allclose(pickle.loads(pickle.dumps(fitted)).noise_sd(points), fitted.noise_sd(points))


def test_intervals_with_more_inputs_than_runs():
    def function(x):
        return 3 * x[:, 0] + np.sin(3 * x[:, 1])

    points, shares = design(300, 40, 99), []
    for seed in range(6):
        x = design(20, 40, seed)
        bounds = AutoGP(0).fit(x, function(x)).predict_interval(points)
        shares.append(coverage(bounds, function(points)))
    assert np.mean(shares) > 0.7


def test_jumps_along_the_inputs_are_left_to_trees():
    def steps(x):
        return 2.0 * (x[:, 0] > 0.4) + (x[:, 1] > 0.7) * (x[:, 2] < 0.5)

    x = design(200, 3)
    fitted = AutoGP(0).fit(x, steps(x))
    assert fitted.members_[0].description == "boosted trees"
    assert error(fitted, steps) < 0.17
    assert "trees" not in AutoGP(0).fit(x, smooth(x)).summary()


def test_noise_that_grows_with_the_mean_does_not_bias_it():
    """An output warp that is applied to the noise too gives the low runs too much weight."""
    rng, errors = np.random.default_rng(0), []
    points = np.linspace(0.05, 0.95, 50)[:, None]
    for seed in range(8):
        x = design(20, 1, seed).repeat(5, axis=0)
        wave = np.sin(2 * np.pi * x[:, 0])
        fitted = AutoGP(0).fit(x, rng.normal(2 * wave, np.exp(wave)))
        truth = 2 * np.sin(2 * np.pi * points[:, 0])
        errors.append(np.sqrt(np.mean((fitted.predict(points) - truth) ** 2)))
    # Least squares with five terms and equal weights would have an error of 0.34.
    assert np.mean(errors) < 0.36


def test_intervals_are_finite_where_trees_have_all_the_weight_and_noise_varies():
    x = design(120, 2).repeat(2, axis=0)
    y = (x[:, 0] > 0.5) + np.random.default_rng(0).normal(0, 0.01 + 0.05 * x[:, 1])
    fit = fitting.Fit(x, y, x[:128], np.random.default_rng(0))
    fit._trees, fit.trees_share = Trees(x, y, np.random.default_rng(0)), 1.0
    assert abs(fit._skew_of_noise(x, y)) < 0.5


def test_a_function_of_two_oblique_directions_with_few_runs():
    slopes = np.random.default_rng(0).normal(size=(10, 2))

    def oblique(x):
        u, v = ((x - 0.5) @ slopes).T
        return np.tanh(u) * (2 + np.sin(v)) + 0.1 * x[:, 0] * x[:, 1]

    x = design(100, 10)
    ours, peer = (model.fit(x, oblique(x)) for model in (AutoGP(0), RobustGP(nugget=True)))
    assert error(ours, oblique) < 0.3 * error(peer, oblique)


def test_a_real_simulator_is_predicted_better_than_by_robustgasp_s_method():
    runs = vlse.functions.get("heart_eikonal")
    x, y, new, truth = runs.x[:60], runs.y[:60], runs.x[60:], runs.y[60:]
    ours, peer = (model.fit(x, y) for model in (AutoGP(0), RobustGP(nugget=True)))
    assert np.std(ours.predict(new) - truth) < 0.8 * np.std(peer.predict(new) - truth)
    assert coverage(ours.predict_interval(new), truth) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_rare_counts_keep_their_mean(seed):
    x, counts = design(40, 3, seed).repeat(5, axis=0), np.random.default_rng(seed).poisson(0.1, 200)
    fitted, points = AutoGP(0).fit(x, counts), design(200, 3, 99)
    assert fitted.predict(points).mean() == pytest.approx(counts.mean(), rel=0.2)
    assert fitted.noise_sd(points).mean() == pytest.approx(counts.std(), rel=0.3)


def test_a_narrow_peak_that_a_few_of_many_runs_touch_is_kept():
    x = design(400, 3)
    x[:4] = 0.5 + 0.02 * np.array([[0, 0, 0], [1, 0, 1], [0, -1, -1], [-1, 1, 0]])
    y = np.sin(4 * x[:, 0]) + 5 * np.exp(-((x - 0.5) ** 2).sum(axis=1) / 0.03**2)
    assert not len(AutoGP(0).fit(x, y).outliers_)


def test_a_wrong_run_is_found_where_most_outputs_are_zero():
    x = design(200, 2)
    y = np.maximum(x.sum(axis=1) - 1.6, 0)
    assert not len(AutoGP(0).fit(x, y).outliers_)
    y[11] = 100
    assert AutoGP(0).fit(x, y).outliers_.tolist() == [11]
