"""The Bayesian treed Gaussian process of Gramacy and Lee (2008)."""

from pytest_vlse.emulators.treed_gp.model import TreedGP

__all__ = ["TreedGP"]
