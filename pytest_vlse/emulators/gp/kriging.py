"""The best linear unbiased predictor for given correlation parameters, and its variance."""

import math
from typing import Any

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.compiled import compiled
from pytest_vlse.emulators.gp import likelihood
from pytest_vlse.emulators.gp.cholesky import TOP, as_panels, whiten
from pytest_vlse.emulators.gp.correlation import Correlation, Pairs, correlate
from pytest_vlse.emulators.lanes import WIDTH, load, plus_product, store, zeros
from pytest_vlse.emulators.panels import empty_panels

# Far enough from the unit cube to be correlated with nothing, and no power of it overflows.
_FAR = 1e30


def least_nugget(n: int) -> float:
    """The jitter that keeps n runs' correlations positive definite in spite of rounding."""
    return 1e-15 * math.sqrt(n)


class Kriging:
    """A Gaussian process conditioned on runs.

    Parameters
    ----------
    x, y, regressors
        Inputs (n, d), outputs (n,) and a regression matrix (n, k) of full rank.
    correlation
    noise
        The variance of the noise over that of the process.

    Attributes
    ----------
    variance
        The maximum likelihood estimate of the process's variance.
    log_likelihood
    weights
        K^-1 times the residuals from the trend, of shape (n,).
    """

    def __init__(
        self, x: Array, y: Array, regressors: Array, correlation: Correlation, noise: float = 0.0
    ) -> None:
        self.x, self.y, self.regressors, self.noise = x, y, regressors, noise
        self.correlation = Correlation(*(np.array(values, float) for values in correlation))
        n, work = len(y), likelihood.workspace(x, y, regressors)
        self.jitter = least_nugget(n)
        while (
            deviance := likelihood.deviance(work, self.correlation, noise + self.jitter)
        ) == math.inf and self.jitter < 1:
            self.jitter *= 10
        likelihood.solve_weights(work)
        length = work.triangle[-1, -1]
        self.log_likelihood = likelihood.log_likelihood(deviance, n)
        self.variance = float(length**2 / n)
        self.weights = length * work.weights[:n]
        self._runs, self._factor, self._scales = work.pairs.runs, work.factor, work.scales
        self._basis = work.basis[:-1]
        self._whitening = np.linalg.inv(work.triangle[:-1, :-1])
        self._coefficients = self._whitening @ work.triangle[:-1, -1]

    def predict(self, x: Array, regressors: Array, with_sd: bool) -> tuple[Array, Array | float]:
        """The mean at points (m, d) with regressors (m, k) and, if `with_sd`, the sd less noise."""
        m, basis = len(x), self._basis if with_sd else self._basis[:0]
        pairs = Pairs(self._runs, as_panels(x.T.clip(-_FAR, _FAR)), np.zeros((0, WIDTH)))
        sums = np.zeros((2 + len(basis), -(-m // WIDTH) * WIDTH))
        panel = empty_panels(len(self._scales))
        _project(
            pairs, self.correlation, self.weights, self._factor, self._scales, basis, panel, sums
        )
        mean = regressors @ self._coefficients + sums[0, :m]
        if not with_sd:
            return mean, 0.0
        unknown_trend = regressors @ self._whitening - sums[2:, :m].T
        # The model cannot tell apart what differs by less than the jitter, so it counts as error.
        share = np.maximum(1 - sums[1, :m], 0) + self.jitter
        share += np.einsum("ij,ij->i", unknown_trend, unknown_trend)
        return mean, np.sqrt(self.variance * share)

    def __reduce__(self) -> tuple[Any, ...]:
        # The factor's layout depends on the processor, so it is computed again on loading.
        return Kriging, (self.x, self.y, self.regressors, self.correlation, self.noise)


@compiled(_nrt=False)
def _project(
    pairs: Pairs,
    correlation: Correlation,
    weights: Array,
    factor: Array,
    scales: Array,
    basis: Array,
    panel: Array,
    out: Array,
) -> None:
    """For each probe's correlations r: weights' r and, given a basis, z'z and basis z = U'^-1 r."""
    n = len(weights)
    for first in range(0, out.shape[1], WIDTH):
        correlate(pairs, correlation, first, n, panel, TOP)
        result = zeros()
        for i in range(n):
            result = plus_product(result, weights[i], load(panel, i))
        store(out[0], first // WIDTH, result)
        if len(basis) == 0:
            continue
        whiten(factor, scales, panel, TOP, TOP, len(scales))
        result = zeros()
        for i in range(n):
            result = plus_product(result, load(panel, i), load(panel, i))
        store(out[1], first // WIDTH, result)
        for j in range(len(basis)):
            result = zeros()
            for i in range(n):
                result = plus_product(result, basis[j, i], load(panel, i))
            store(out[2 + j], first // WIDTH, result)
