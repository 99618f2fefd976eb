"""`make maciel-designs`: the design study of Maciel (2020), section 6.3."""

from functools import partial

import pytest

import pytest_vlse as vlse

from .emulators import GPFIT

# The thesis's maximin and S-optimal designs come from the weak searches of R's lhs package.
DESIGNS = ["lhd", "maximin_greedy", "s_optimal_sweeps", "maxpro"]

study = partial(
    vlse.benchmark,
    compare="designs",
    functions="maciel_designs",
    sizes=["5d", "10d", "15d", "20d"],
    replicates=20,
    test_size="1000d",
    emulator=GPFIT,
    level=0.95,  # Unstated. At 0.9 every RIL falls short by the ratio of the normal quantiles.
)


@study()
@pytest.mark.parametrize("design", DESIGNS)
def test_design(vlse_case, design):
    vlse_case.evaluate_design(design, name=design)
