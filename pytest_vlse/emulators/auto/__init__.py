"""A weighted average of Gaussian processes that needs no options."""

from pytest_vlse.emulators.auto.model import AutoGP

__all__ = ["AutoGP"]
