"""One fitted Gaussian process of the average."""

import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.algebra.kriging import Kriging
from pytest_vlse.emulators.auto import warps
from pytest_vlse.emulators.auto.correlation import MemberCorrelation
from pytest_vlse.emulators.auto.posterior import Estimate
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.specs import Part, feature_count, trend_terms

# The rounding error of a prediction, in units of the outputs' range.
LEAST_SD = 1e-9
# Limits extrapolation: exceeding the warped outputs by one typical error adds at most this share of
# the outputs' range.
_MOST_OVERSHOOT = 0.3
# Nor does a warped member go beyond the outputs by more than this over its left-out error.
_REACH = 0.04
# How much an input's warp may steepen beyond the runs. Only a fit that is exact, to within this
# share of the outputs' range, can place the warp's pole.
_STEEPEST, _STEEPEST_IF_EXACT, _EXACT_ERROR = 1.3, 16.0, 2e-4
# Far enough from the runs to be correlated with none, and no square of it overflows.
_FAR = 1e30
_NOTICEABLE_NUGGET = 1e-5
# Gauss-Hermite quadrature with three nodes: 0, and this many sds to either side.
_NODE = math.sqrt(3)
_NODES, _NODE_WEIGHTS = np.array([[-_NODE], [0.0], [_NODE]]), np.array([1, 4, 1]) / 6


class Moments(NamedTuple):
    """A prediction of a new run, in units of the outputs' range."""

    mean: Array
    variance: Array  # Less the nugget.
    nugget: Array
    skew: Array  # As `intervals.quantile` takes it.


class Member:
    """A process with the parameters of an estimate, conditioned on runs.

    Attributes
    ----------
    errors, error_variances
        Each output less its prediction from the other runs, and the variance expected of that.
    nuggets
        The variance of one run's noise at each row.
    """

    def __init__(self, estimate: Estimate, runs: Runs) -> None:
        self.estimate, self.table, self.parts = estimate, estimate.table, estimate.spec.parts
        n, d = runs.x.shape
        self._size, self._is_warped = feature_count(self.parts, d), Part.OUTPUT_WARP in self.parts
        self._steepest = _STEEPEST
        warped, log_slopes = np.empty((2, 3, n))
        warps.warp_outputs(self.table, runs.for_warping(), warped, log_slopes)
        z, (features, amplitudes, regressors) = warped[0], self._transform(runs.x)
        nugget, stretch = math.exp(self.table[warps.NUGGET, -1]), np.exp(log_slopes[0]) / amplitudes
        noise = np.full(n, nugget)
        if runs.noise_shape is not None:
            noise *= runs.noise_shape * stretch**2
        mixing, complements = np.empty((2, self._size))
        warps.set_mixing(self.table, mixing, complements)
        family, is_radial = estimate.spec.family, estimate.spec.is_radial
        factors = MemberCorrelation(family, is_radial, mixing, complements, noise / runs.counts)
        self.kriging = Kriging(features, z / amplitudes, regressors, factors, is_restricted=True)
        errors, sds = self.kriging.leave_one_out()
        errors, sds = amplitudes * errors, amplitudes * sds
        overshoot = _MOST_OVERSHOOT / max(math.sqrt(errors @ errors / n), 1e-30)
        self._limits = z.min(), z.max(), overshoot
        predicted, self.error_variances, _ = self._unwarped(z - errors, sds)
        self.errors = runs.y - predicted
        typical_error = math.sqrt(self.errors @ self.errors / n) + LEAST_SD
        self._reach = _REACH / typical_error
        if typical_error < _EXACT_ERROR:
            self._steepest = _STEEPEST_IF_EXACT
        self.nuggets = (
            self.error_variances * noise * self.kriging.variance * (amplitudes / sds) ** 2
        )
        # Noise of a given shape is not this member's to predict.
        self._nugget = nugget * self.kriging.variance if runs.noise_shape is None else 0.0
        self._has_noise = self._nugget > _NOTICEABLE_NUGGET * np.ptp(z) ** 2

    def predict(self, x: Array, with_sd: bool) -> Moments:
        """The moments at points (m, d). Only the mean is meaningful unless `with_sd`."""
        features, amplitudes, regressors = self._transform(x.clip(-_FAR, _FAR))
        mean, sd = self.kriging.predict(features, regressors, with_sd)
        z, total = amplitudes * mean, sd**2 + self._nugget + 1e-300
        mean, variance, skew = self._unwarped(z, amplitudes * np.sqrt(total))
        if self._is_warped and self._has_noise:
            # Noise that is skewed by the warp moves the mean away from the median.
            mean = _NODE_WEIGHTS @ self._nodes(z, amplitudes * math.sqrt(self._nugget))
        if self._is_warped:
            mean = mean.clip(-self._reach, 1 + self._reach)
        return Moments(mean, variance * (sd**2 / total), variance * (self._nugget / total), skew)

    def features(self, x: Array) -> Array:
        """The points in coordinates in which distance decides the correlation."""
        return self._transform(x)[0]

    def _transform(self, x: Array) -> tuple[Array, Array, Array]:
        """The points' features, the process's amplitude at each, and the regressors over that."""
        m, d = x.shape
        by_warp = np.empty((d, m))
        features, log_amplitudes = np.empty((self._size, m)), np.empty(m)
        warps.transform_inputs(
            self.table, np.ascontiguousarray(x.T), self._steepest, by_warp, features, log_amplitudes
        )
        amplitudes = np.exp(log_amplitudes)
        regressors = self.estimate.trend.regressors(trend_terms(self.parts, x))
        return features.T, amplitudes, regressors / amplitudes[:, None]

    def _unwarped(self, z: Array, sd: Array) -> tuple[Array, Array, Array]:
        """The median, variance and skew of outputs that are normal after the warp."""
        if not self._is_warped:
            return z, sd**2, np.zeros(len(z))
        low, median, high = self._nodes(z, sd)
        skew = np.log((high - median + LEAST_SD) / (median - low + LEAST_SD)) / _NODE
        return median, ((high - low) / (2 * _NODE)) ** 2, skew

    def _nodes(self, z: Array, sd: Array) -> Array:
        """The outputs at the quadrature's three nodes."""
        nodes = z + _NODES * sd
        warps.unwarp_outputs(self.table, nodes.reshape(-1), self._limits)
        return np.asarray(nodes)
