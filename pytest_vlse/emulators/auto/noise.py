"""A model of noise whose variance changes with the inputs or with the mean.

The log variance is a Gaussian process, and each row's sum of squares is that variance times a
chi-squared variable. Several processes are fitted by Laplace's approximation, and averaged by their
marginal likelihoods.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.special import chdtri, softmax

from pytest_vlse.core.arrays import Array

_FALSE_ALARMS = 0.02  # How often `varies` is true of constant noise.
_WAVES = np.arange(1, 4)  # The test looks for cosines with this many half periods.
_LENGTH_SCALES = np.array([0.2, 0.45, 1.2])
_AMPLITUDES = np.array([0.05, 0.5, 1.0, 2.0, 4.0, 8.0])  # The prior sds of the log variance.
_MOST_FEATURES, _CENTRES_PER_FEATURE = 4, 12
_STEPS, _SHORTEST_STEP, _LONGEST_STEP = 15, 0.05, 1.5
_ROUNDING, _TIED_QUANTILE = 1e-14, 0.02
_LEAST_WEIGHT = 0.01


class Scatter(NamedTuple):
    """For each row: where it is, its output, and a sum of squares with its degrees of freedom."""

    x: Array
    y: Array
    mean: Array  # The output's prediction from the other rows.
    squares: Array
    freedom: Array


class _Ranks:
    """Maps each input, and last the mean, to its rank among the rows' values, scaled to [0, 1].

    The mean is ranked among the outputs, so that a nearly constant mean has a nearly constant rank.
    """

    def __init__(self, scatter: Scatter) -> None:
        self._values = [np.unique(column) for column in (*scatter.x.T, scatter.y)]

    def __call__(self, x: Array, mean: Array) -> Array:
        return np.column_stack(
            [
                np.interp(column, values, np.linspace(0, 1, len(values)))
                for column, values in zip((*x.T, mean), self._values, strict=True)
            ]
        )


def untied_squares(squares: Array, freedom: Array) -> Array:
    """Repeats that all agree, such as counts of zero, show that noise is small, not absent."""
    variances = squares / np.maximum(freedom, 1e-12)
    is_tied = variances <= _ROUNDING * variances.max()
    if is_tied.all():
        return squares
    raised = np.where(is_tied, np.quantile(variances[~is_tied], _TIED_QUANTILE) * freedom, squares)
    return np.asarray(raised * squares.sum() / raised.sum())


def varies(scatter: Scatter) -> bool:
    """Whether the variance clearly changes with an input or with the mean."""
    statistics = _test_statistics(_Ranks(scatter)(scatter.x, scatter.mean), scatter)
    return bool(statistics.max() > chdtri(len(_WAVES), _FALSE_ALARMS / len(statistics)))


def _test_statistics(features: Array, scatter: Scatter) -> Array:
    """For each feature, Koenker's (1981) score test. It uses sds, which have shorter tails."""
    sds = np.sqrt(scatter.squares / np.maximum(scatter.freedom, 1e-12))
    weights = scatter.freedom / scatter.freedom.sum()
    residuals = weights * (sds - weights @ sds)
    waves = np.cos(math.pi * features[:, :, None] * _WAVES)
    waves -= np.tensordot(weights, waves, 1)
    variances = np.tensordot(weights**2, waves**2, 1) * (residuals @ (sds - weights @ sds))
    return np.asarray((np.tensordot(residuals, waves, 1) ** 2 / (variances + 1e-300)).sum(axis=1))


class _Processes:
    """The log variance as Gaussian processes of some features.

    Arrays have a first axis for `_LENGTH_SCALES`, and a last axis for `_AMPLITUDES`.
    """

    def __init__(self, features: Array, columns: NDArray[np.intp], scatter: Scatter) -> None:
        self._columns = columns
        distinct = np.unique(features[:, columns], axis=0)
        count = min(len(distinct), _CENTRES_PER_FEATURE * len(columns))
        self._centres = distinct[np.linspace(0, len(distinct) - 1, count).astype(np.intp)]
        values, vectors = np.linalg.eigh(self._correlations(self._centres))
        # Nyström's basis, turned so that the Fisher information is diagonal.
        root = vectors / np.sqrt(np.maximum(values[:, None], 1e-9))
        correlations, information = self._correlations(features[:, columns]), scatter.freedom / 2
        self._centre = (information @ correlations / information.sum())[:, None]
        basis = (correlations - self._centre) @ root
        precisions, rotation = np.linalg.eigh(basis.swapaxes(1, 2) * information @ basis)
        self._to_basis = root @ rotation
        self._fit(basis @ rotation, np.maximum(precisions, 0), scatter)

    def _fit(self, basis: Array, precisions: Array, scatter: Scatter) -> None:
        """Fisher scoring."""
        squares, freedom = scatter.squares[:, None], scatter.freedom[:, None]
        transposed, total_freedom = basis.swapaxes(1, 2), freedom.sum()
        self._spreads = 1 / (precisions[..., None] + _AMPLITUDES**-2)
        self._coefficients = coefficients = np.zeros(self._spreads.shape)
        for steps_left in reversed(range(_STEPS)):
            relative = squares * np.exp(-(basis @ coefficients))
            self._level = relative.sum(axis=1, keepdims=True) / total_freedom
            slopes = transposed @ (relative / self._level - freedom) / 2
            step = self._spreads * (slopes - coefficients / _AMPLITUDES**2)
            longest = abs(basis @ step).max(axis=1, keepdims=True)
            if longest.max() < _SHORTEST_STEP or not steps_left:
                break
            coefficients += 0.7 * step / np.maximum(longest / _LONGEST_STEP, 1)
        penalties = (coefficients / _AMPLITUDES) ** 2 - np.log(self._spreads / _AMPLITUDES**2)
        deviances = total_freedom * np.log(self._level[:, 0]) + penalties.sum(axis=1)
        self.log_evidence: Array = -deviances / 2

    def log_variances(self, features: Array) -> Array:
        """The log of the expected variance, with a middle axis for the points."""
        basis = (self._correlations(features[:, self._columns]) - self._centre) @ self._to_basis
        uncertainty = np.minimum(basis**2 @ self._spreads, 2)
        return np.asarray(np.log(self._level) + basis @ self._coefficients + uncertainty / 2)

    def _correlations(self, points: Array) -> Array:
        squares = cdist(points, self._centres, "sqeuclidean") / len(self._columns)
        return np.asarray(np.exp(squares / (-2 * _LENGTH_SCALES[:, None, None] ** 2)))


class NoiseModel:
    """The variance of one run's noise, anywhere."""

    def __init__(self, scatter: Scatter) -> None:
        scatter = scatter._replace(squares=untied_squares(scatter.squares, scatter.freedom))
        self._ranks = _Ranks(scatter)
        features, d = self._ranks(scatter.x, scatter.mean), scatter.x.shape[1]
        inputs = np.argsort(-_test_statistics(features[:, :d], scatter), kind="stable")
        choices = [inputs[:count] for count in range(1, min(d, _MOST_FEATURES) + 1)]
        processes = [_Processes(features, each, scatter) for each in (*choices, np.array([d]))]
        weights = softmax([process.log_evidence for process in processes])
        kept = np.flatnonzero(weights.sum(axis=(1, 2)) >= _LEAST_WEIGHT)
        self._processes = [processes[j] for j in kept]
        self._weights = weights[kept] / weights[kept].sum()

    def variance(self, x: Array, mean: Array) -> Array:
        """At points (m, d), where the output has this mean."""
        features = self._ranks(x, mean)
        logs = [process.log_variances(features) for process in self._processes]
        return np.asarray(np.exp(np.einsum("plma,pla->m", logs, self._weights)))


def skew_of(residuals: Array) -> float:
    """The `skew` of `intervals.quantile` for standardized residuals; 0 unless it is clear."""
    low, median, high = np.quantile(residuals, [0.05, 0.5, 0.95])
    skew = math.log((high - median + 1e-9) / (median - low + 1e-9)) / 1.645
    # For normal residuals, the variance of this estimate is about 2.2 / n.
    return skew * max(1 - 2 * 2.2 / len(residuals) / max(skew**2, 1e-12), 0)
