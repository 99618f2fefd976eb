"""Predictions of the composite model at given parameters."""

import numpy as np
from scipy.linalg import blas
from scipy.spatial.distance import cdist

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.composite_gp.likelihood import Likelihood


class Predictor:
    """What prediction needs of a fit."""

    def __init__(self, likelihood: Likelihood) -> None:
        before, self.fit = likelihood.passes[-2:]
        self.x, self.parameters = likelihood.runs.x, likelihood.parameters
        self.variance = likelihood.variance
        self.squares = before.residuals**2 / before.volatility.mean()

    def predict(self, points: Array, with_sd: bool) -> tuple[Array, Array | float]:
        """The mean and, if asked for, the sd at each point."""
        fit = self.fit
        kernels = self.parameters.kernels(points, self.x, cdist(points, self.x, "sqeuclidean"))
        volatility = kernels.smoother @ self.squares / kernels.smoother.sum(axis=1)
        q = kernels.broad + kernels.local * np.outer(np.sqrt(volatility), fit.scale)
        mean = fit.mean + q @ fit.weights
        if not with_sd:
            return mean, 0.0
        from_mean = (1 - q @ fit.solved_ones) ** 2 / fit.solved_ones.sum()
        white = blas.dtrsm(1.0, fit.factor, q.T, lower=1, overwrite_b=1)
        explained = np.einsum("ij,ij->j", white, white)
        share = 1 + self.parameters.ratio * volatility - explained + from_mean
        return mean, np.sqrt(self.variance * np.maximum(share, 0))
