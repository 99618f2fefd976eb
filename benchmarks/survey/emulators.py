"""Every emulator that needs no optional library, on the whole library of functions."""

import pytest_vlse as vlse
from benchmarks.survey.field import EMULATORS, SIZES, rivals


@vlse.benchmark(functions="survey", sizes=SIZES, noise=[0, 0.1], against=rivals(EMULATORS, of="gp"))
def test_gp(vlse_case):
    vlse_case.evaluate("gp")
