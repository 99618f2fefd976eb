"""The emulators of optional libraries. They are slow, so they get only the default cases."""

import pytest_vlse as vlse
from benchmarks.survey.field import OPTIONAL, rivals


@vlse.benchmark(against=rivals(OPTIONAL, of="gp"))
def test_gp(vlse_case):
    vlse_case.evaluate("gp")
