"""The stationary Gaussian process, fitted by maximum likelihood."""

from pytest_vlse.emulators.gp.model import GP

__all__ = ["GP"]
