"""The studies that need no data from elsewhere: five fast codes, the volcano and table 7."""

from functools import partial

import pytest_vlse as vlse

from .methods import evaluate, every_method, simulator_study, study
from .names import gasp

THETAS = {
    "theta_A": [6.7232, 2.4992, 0.6752, 0.0992, 0.0032],
    "theta_B": [3.3616, 1.2496, 0.3376, 0.0496, 0.0016],
    "theta_2": 2,
    "theta_1": 1,
}


@simulator_study(
    functions="borehole_chen", sizes=27, design=vlse.designs.equivalent("orthogonal_array")
)
@every_method()
def test_borehole_oa(vlse_case, method):
    evaluate(vlse_case, method)


@simulator_study(functions="borehole_chen", sizes=[27, 40])
@every_method()
def test_borehole(vlse_case, method):
    evaluate(vlse_case, method)


@simulator_study(functions="g_protein", sizes=[40, 80], replicates=24)  # all orders of 4 columns
@every_method()
def test_g_protein(vlse_case, method):
    evaluate(vlse_case, method)


@simulator_study(functions="ptw", sizes=110)
@every_method()
def test_ptw(vlse_case, method):
    evaluate(vlse_case, method)


@simulator_study(functions="friedman", sizes=[25, 50])
@every_method()
def test_friedman(vlse_case, method):
    evaluate(vlse_case, method)


# The replicates are the base design and its three reflections.
@simulator_study(functions="chen_2d", sizes=range(24, 29), replicates=4, test_size=5000)
@every_method()
def test_2d(vlse_case, method):
    evaluate(vlse_case, method)


@study(
    functions=[vlse.functions.dataset.volcano(output) for output in ("sqrtHeight", "logHeight")],
    sizes=25,
)
@every_method("Quadratic")
def test_volcano(vlse_case, method):
    evaluate(vlse_case, method)


def draw(theta, seed):
    return vlse.functions.get("gp_realization", 5, seed=seed, theta=theta, trend=10)


@simulator_study(
    functions=[vlse.functions.Family(name, partial(draw, theta)) for name, theta in THETAS.items()],
    sizes=50,
    test_size=500,
)
def test_table_7(vlse_case):
    for trend in ("Const", "FL"):
        evaluate(vlse_case, gasp(trend, "PowerExp"))
