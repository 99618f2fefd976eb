"""`make maciel-emulators`: the emulator study of Maciel (2020), section 6.2.

Its records ship with the package, as `--vlse-reference=maciel`.
"""

import numpy as np

import pytest_vlse as vlse
from pytest_vlse.emulators import BASS, GP, TreedGP

# The thesis's text says squared exponential, but its tables fit GPfit's default power.
GPFIT = GP(correlation="power_exp", power=1.95, uncertainty="plug_in")

study = vlse.benchmark(
    functions="maciel_emulators",
    sizes=["5d", "10d", "20d", "50d"],
    replicates=20,
    test_size="500d",
    scale="standardized",
)


@study
def test_gp(vlse_case):
    vlse_case.evaluate(GPFIT)


# The thesis lengthened both samplers, restarted TGP and tempered BASS, without saying how much.
@study
def test_tgp(vlse_case):
    vlse_case.evaluate(TreedGP(iterations=12_000, thin=100, restarts=2))


@study
def test_bass(vlse_case):
    ladder = 1.3 ** np.arange(9)
    vlse_case.evaluate(
        BASS(iterations=160_000, burn_in=120_000, thin=80, temperatures=ladder, include_noise=False)
    )
