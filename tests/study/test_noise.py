"""What the built-in emulators do in studies of noisy outputs."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pytest_vlse as vlse
from pytest_vlse.emulators import GP


def test_the_name_gp_estimates_a_nugget_only_on_noisy_cases(make_case):
    for noise in (0, 0.2):
        case = make_case(sizes="30d", noise=noise)
        named = case.evaluate("gp", name="named")
        assert named.rmspe == case.evaluate(GP(nugget=noise > 0), name="built").rmspe
    assert named.rmspe < 0.5 * case.evaluate(GP(), name="interpolating").rmspe


def test_a_noisy_design_study_is_scored_with_a_nugget(make_case):
    usual, explicit = (
        make_case(compare="designs", sizes="30d", noise=0.2, **keywords).evaluate_design("lhd")
        for keywords in ({}, {"emulator": GP(nugget=True)})
    )
    assert usual.rmspe == explicit.rmspe


@pytest.mark.parametrize(
    "model", ["gp_nugget", "rgasp_nugget", make_pipeline(StandardScaler(), GP(nugget=True))]
)
def test_stored_runs_are_scored_with_the_intervals_of_a_new_run(make_case, model):
    rng = np.random.default_rng(0)
    x = rng.random((500, 2))
    runs = vlse.Dataset("runs", x, np.sin(4 * x[:, 0]) + x[:, 1] + rng.normal(0, 0.2, len(x)))
    assert 0.84 < make_case(functions=runs, sizes=120).evaluate(model).ecp < 0.96
