import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from pytest_vlse.emulators import Linear, Mean


def noisy_plane(n, rng, slopes=(3, -2, 0.5)):
    x = rng.uniform(-5, 20, (n, 3))
    return x, 7 + x @ slopes + rng.normal(size=n)


@pytest.mark.parametrize(("ours", "theirs"), [(Mean, DummyRegressor), (Linear, LinearRegression)])
def test_means_match_scikit_learn(ours, theirs):
    x, y = noisy_plane(40, np.random.default_rng(0))
    expected = theirs().fit(x[:20], y[:20]).predict(x[20:])
    assert_allclose(ours().fit(x[:20], y[:20]).predict(x[20:]), expected)


@pytest.mark.parametrize(("floor", "terms"), [(Mean, 1), (Linear, 4)])
def test_sd_is_the_textbook_prediction_error(floor, terms):
    x, y = noisy_plane(20, np.random.default_rng(1))
    f = np.column_stack([np.ones(20), x])[:, :terms]
    _, (squares,), _, _ = np.linalg.lstsq(f[:12], y[:12], rcond=None)
    leverage = np.diag(f[12:] @ np.linalg.inv(f[:12].T @ f[:12]) @ f[12:].T)
    _, sd = floor().fit(x[:12], y[:12]).predict(x[12:], return_std=True)
    assert_allclose(sd**2, squares / (12 - terms) * (1 + leverage))


@pytest.mark.parametrize("floor", [Mean, Linear])
def test_intervals_cover_at_their_level(floor):
    x, y = noisy_plane(8000, np.random.default_rng(2), slopes=(0, 0, 0))
    mean, sd = floor().fit(x[:4000], y[:4000]).predict(x[4000:], return_std=True)
    assert np.mean(np.abs(y[4000:] - mean) < 1.645 * sd) == pytest.approx(0.9, abs=0.02)


def test_a_repeated_input_changes_nothing():
    x, y = noisy_plane(20, np.random.default_rng(3))
    wide = np.column_stack([x, 2 * x[:, 0]])
    assert_allclose(
        Linear().fit(wide[:12], y[:12]).predict(wide[12:], return_std=True),
        Linear().fit(x[:12], y[:12]).predict(x[12:], return_std=True),
    )


def test_a_saturated_fit_claims_no_certainty():
    x, y = noisy_plane(10, np.random.default_rng(4))
    _, sd = Linear().fit(x[:4], y[:4]).predict(x[4:], return_std=True)
    assert (sd > y[:4].std(ddof=1)).all()
