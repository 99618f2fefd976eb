"""The staged search of many runs, against searches on all of them, which `starts` asks for."""

import numpy as np
import pytest

from pytest_vlse import designs, functions
from pytest_vlse.emulators import GP
from pytest_vlse.emulators.gp import stages
from pytest_vlse.emulators.gp.multistart import Search

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def runs_of(name, n):
    function = functions.get(name)
    x = designs.lhd(n, function.d, np.random.default_rng(0))
    return x, function(function.from_unit(x))


def shortfall(x, y, **options):
    """In log likelihood for each run, which is about the relative excess of the error."""
    staged, whole = (GP(starts=k, random_state=0, **options).fit(x, y) for k in (None, 4))
    return (whole.log_likelihood_ - staged.log_likelihood_) / len(y)


@pytest.fixture
def stages_early(monkeypatch):
    monkeypatch.setattr(stages, "_MOST_UNSTAGED_RUNS", 100)


def test_just_past_the_threshold_the_likelihood_is_as_great():
    assert shortfall(*runs_of("ishigami", 1001)) < 0.005


@pytest.mark.usefixtures("stages_early")
@pytest.mark.parametrize(
    "options",
    [
        {"nugget": True},
        {"nugget": True, "theta": 3.0},
        {"nugget": 0.01, "isotropic": True},
        {"nugget": True, "correlation": "power_exp"},
        {"nugget": True, "correlation": "matern"},
        {"nugget": True, "trend": "quadratic"},
        pytest.param({"nugget": True, "trend": lambda x: x[:, 0] == x[:, 0].max()}, id="rare term"),
    ],
    ids=str,
)
def test_every_kind_of_parameter_is_staged(options):
    x, y = runs_of("franke", 300)
    assert shortfall(x, y + np.random.default_rng(1).normal(0, 0.02, len(y)), **options) < 0.01


@pytest.mark.usefixtures("stages_early")
def test_a_lone_spike_is_not_lost_from_the_subsets():
    x, _ = runs_of("franke", 300)
    assert shortfall(x, 1.0 * (x[:, 0] == x[:, 0].max())) < 0.05


@pytest.mark.usefixtures("stages_early")
@pytest.mark.parametrize(("starts", "expected"), [(None, {75}), (2, {300})])
def test_only_starts_bring_a_wide_search_to_all_the_runs(monkeypatch, starts, expected):
    sizes, descend = set(), Search.descend

    def recorded(search, *arguments):
        sizes.add(search.n)
        return descend(search, *arguments)

    monkeypatch.setattr(Search, "descend", recorded)
    GP(starts=starts, random_state=0).fit(*runs_of("franke", 300))
    assert sizes == expected
