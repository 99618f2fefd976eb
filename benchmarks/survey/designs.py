"""Every built-in design, one-shot and sequential."""

import pytest_vlse as vlse
from benchmarks.survey.field import DESIGNS, SIZES, rivals


@vlse.benchmark(
    compare="designs",
    functions=["maciel_designs", "quick"],
    sizes=SIZES,
    against=rivals(DESIGNS, of="lhd"),
)
def test_lhd(vlse_case):
    vlse_case.evaluate_design("lhd")
