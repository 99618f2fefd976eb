"""The project gates its own GP: `make gate`, and `make baseline` to accept a change."""

import pytest_vlse as vlse


@vlse.benchmark
def test_built_in_gp(vlse_case):
    vlse_case.evaluate(vlse.emulators.GP(random_state=vlse_case.seed))
