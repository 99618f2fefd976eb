"""The scaled Vecchia approximation to a Gaussian process, for many runs."""

from pytest_vlse.emulators.vecchia.model import VecchiaGP

__all__ = ["VecchiaGP"]
