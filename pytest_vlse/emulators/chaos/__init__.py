"""Sparse polynomial chaos: a few Legendre terms, chosen by least angle regression."""

from pytest_vlse.emulators.chaos.model import PolynomialChaos

__all__ = ["PolynomialChaos"]
