"""A Gaussian process averaged over the posterior of its correlation parameters."""

from pytest_vlse.emulators.bayesian_gp.model import BayesianGP

__all__ = ["BayesianGP"]
