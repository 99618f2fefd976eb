"""The composite Gaussian process of Ba and Joseph (2012)."""

from pytest_vlse.emulators.composite_gp.model import CompositeGP

__all__ = ["CompositeGP"]
