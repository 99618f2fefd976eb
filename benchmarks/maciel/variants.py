"""`make maciel-variants`: the two studies with a true Gaussian GP, and with stronger designs."""

import pytest

from pytest_vlse.emulators import GP

from . import designs, emulators

GAUSSIAN = GP(uncertainty="plug_in")


@emulators.study
def test_gaussian_gp(vlse_case):
    vlse_case.evaluate(GAUSSIAN)


@designs.study()
@pytest.mark.parametrize("design", ["maximin", "s_optimal", "maxpro_refined"])
def test_stronger_design(vlse_case, design):
    vlse_case.evaluate_design(design, name=design)


@designs.study(emulator=GAUSSIAN)
@pytest.mark.parametrize("design", designs.DESIGNS)
def test_design_for_gaussian_gp(vlse_case, design):
    vlse_case.evaluate_design(design, name=f"gaussian[{design}]")
