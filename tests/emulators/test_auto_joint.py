"""AutoGP on curves and on several outputs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import qmc

import pytest_vlse as vlse
from pytest_vlse.emulators import AutoGP

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

X = qmc.LatinHypercube(2, seed=0).random(24)
X_NEW = np.random.default_rng(0).random((200, 2))
TIMES = np.linspace(0, 1, 100)


def error(predicted, true):
    return np.sqrt(np.mean((predicted - true) ** 2) / true.var(axis=0).mean())


def pulse(x):
    return (1 + x[:, 1:]) * np.exp(-(((TIMES - 0.2 - 0.6 * x[:, :1]) / 0.03) ** 2))


def waves(x):
    return np.exp(x[:, :1]) * np.sin(6 * TIMES) + x[:, 1:] * TIMES


def several(x):
    return np.column_stack([1e6 * x[:, 0], 1e-6 * (x[:, 0] + 2 * x[:, 1]), np.full(len(x), 0.1)])


def test_a_moving_peak_is_aligned_and_stays_positive():
    model = AutoGP(random_state=0).fit(X, pulse(X))
    assert error(model.predict(X_NEW), pulse(X_NEW)) < 0.06
    lower, upper = model.predict_interval(X_NEW)
    assert lower.min() >= 0
    on_the_peak = pulse(X_NEW) > 0.01
    assert ((lower <= pulse(X_NEW)) & (pulse(X_NEW) <= upper))[on_the_peak].mean() > 0.8
    assert "aligned curves" in model.summary()
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_a_noisy_curve_with_a_wrong_run():
    rng = np.random.default_rng(1)
    y = waves(X) + rng.normal(0, 0.02, (len(X), len(TIMES)))
    y[5] += 20
    model = AutoGP(random_state=0).fit(X, y)
    assert model.outliers_.tolist() == [5]
    assert model.loo_errors_[5].mean() == pytest.approx(20, rel=0.01)
    assert error(model.predict(X_NEW), waves(X_NEW)) < 0.05
    assert np.median(model.noise_sd(X_NEW)) == pytest.approx(0.02, rel=0.3)
    lower, upper = model.predict_interval(X_NEW, include_noise=True)
    new = waves(X_NEW) + rng.normal(0, 0.02, lower.shape)
    assert 0.8 < np.mean((lower <= new) & (new <= upper)) < 0.99


def test_outputs_of_any_size_keep_their_names_and_indices():
    model = AutoGP(random_state=0).fit(X, pd.DataFrame(several(X), columns=["p", "q", "fixed"]))
    mean, sd = model.predict(X_NEW, return_std=True)
    assert_allclose(mean / [1e6, 1e-6, 1], several(X_NEW) / [1e6, 1e-6, 1], atol=1e-3)
    assert sd.shape == model.noise_sd(X_NEW).shape == (200, 3)
    assert not sd[:, 2].any()
    first = model.sobol_indices([(0, 1), (0, 1)])["first"]
    # Each output is pooled in units of its sd in the runs.
    p, q = np.array([1, 5]) / (several(X)[:, :2] / [1e6, 1e-6]).var(axis=0)
    pooled = np.array([p + 0.2 * q, 0.8 * q]) / (p + q)
    for output, truth in {"p": [1, 0], "q": [0.2, 0.8], "all": pooled, "fixed": 0}.items():
        assert_allclose(first.loc[output], truth, atol=0.04)
    assert model.fit(X, X[:, :1]).predict(X_NEW).shape == (200,)


def test_an_output_learns_from_another_that_it_depends_on():
    def outputs(x):
        easy = np.exp(x[:, 0] * x[:, 1]) + x[:, 2] ** 2 + np.sin(2 * x[:, 3])
        return np.column_stack([easy, np.sin(6 * easy)])

    x, new = qmc.LatinHypercube(4, seed=0).random(40), np.random.default_rng(0).random((200, 4))
    together = AutoGP(random_state=0).fit(x, outputs(x)).predict(new)[:, 1]
    alone = AutoGP(random_state=0).fit(x, outputs(x)[:, 1]).predict(new)
    assert error(together, outputs(new)[:, 1]) < 0.5 * error(alone, outputs(new)[:, 1])


@pytest.mark.parametrize("wrong", [-9999, 1e30])
def test_a_wrong_value_among_repeated_runs_with_categories_affects_nothing(wrong):
    def outputs(x):
        return np.column_stack([np.sin(4 * x[:, 0]) + x[:, 2] % 2, np.exp(x[:, 1])])

    x = np.repeat(np.column_stack([X, np.arange(len(X)) % 3]), 2, axis=0)
    new, y = np.column_stack([X_NEW, np.arange(len(X_NEW)) % 3]), outputs(x)
    y[15, 0] = wrong
    model = AutoGP(random_state=0).fit(x, y, levels=[None, None, 3])
    assert model.outliers_.tolist() == [15]
    assert model.loo_errors_[15, 0] == pytest.approx(wrong, rel=0.001)
    lower, upper = model.predict_interval(new)
    assert ((lower <= outputs(new)) & (outputs(new) <= upper)).mean() > 0.75
    total = model.sobol_indices()["total"]
    assert total["all", "x1"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("outputs", [slice(None), 1], ids=["several", "one"])
def test_intervals_hold_with_two_runs_an_input(outputs):
    rng = np.random.default_rng(0)
    x, slopes = rng.random((346, 20)), rng.normal(size=(20, 4))
    y = np.exp(0.3 * x @ slopes) + 0.1 * np.sin(30 * x[:, :4] * x[:, 4:8])
    y = y[:, outputs]
    lower, upper = AutoGP(random_state=0).fit(x[:46], y[:46]).predict_interval(x[46:])
    assert ((lower <= y[46:]) & (y[46:] <= upper)).mean() > 0.75


def test_constant_outputs_and_missing_values():
    model = AutoGP().fit(X, np.ones((len(X), 3)))
    assert_array_equal(model.predict_interval(X_NEW), np.ones((2, 200, 3)))
    with pytest.raises(ValueError, match="NaN"):
        AutoGP().fit(X, np.full((len(X), 3), np.nan))


def test_a_study_hands_over_the_whole_curve(monkeypatch):
    shapes, fit = [], AutoGP._fit_jointly

    def spy(self, x, y, levels):
        shapes.append(y.shape)
        return fit(self, x, y, levels)

    monkeypatch.setattr(AutoGP, "_fit_jointly", spy)
    function = vlse.Function("waves", waves, [0, 0], [1, 1], grid=TIMES)
    vlse.run("auto", functions=[function], sizes=12, replicates=1, against=[])
    assert (12, 100) in shapes


def test_a_fill_value_at_one_point_sets_its_curve_aside():
    x = np.random.default_rng(0).random((30, 2))
    curves = x[:, 1:] * np.sin(np.linspace(0, 3, 70) * (1 + x[:, :1]))
    spoiled = curves.copy()
    spoiled[4, 9] = 9.97e36
    fitted = AutoGP(random_state=0).fit(x, spoiled)
    assert fitted.outliers_.tolist() == [4]
    assert abs(fitted.predict(x) - curves).max() < 0.01
