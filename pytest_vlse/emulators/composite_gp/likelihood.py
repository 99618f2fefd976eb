"""The composite model's objective at given parameters, and its gradient."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.composite_gp.parameters import Parameters

_PASSES = 4
# Times n, added to the diagonal: Q is singular to rounding wherever the volatility vanishes.
_JITTER = 1e-14


class Runs:
    """Distinct training runs, and what every evaluation needs of them."""

    def __init__(self, x: Array, y: Array) -> None:
        self.x, self.y = x, y
        self.squared_distances = cdist(x, x, "sqeuclidean")
        self.ones_and_y = np.array([np.ones(len(y)), y]).T
        self.jitter = _JITTER * len(y)


class Pass(NamedTuple):
    """Kriging with Q = G + lambda S L S, where S is the diagonal matrix of `scale`."""

    scale: Array
    factor: Array  # Its lower triangle is the Cholesky factor of Q.
    solved_ones: Array  # Q^-1 1
    mean: float
    weights: Array  # Q^-1 (y - mean)
    residuals: Array  # From the global part.
    volatility: Array  # Smoothed squared residuals, which give the next pass its scale.


class Likelihood:
    """The four passes that estimate the volatility, and a fifth that is the fit.

    Attributes
    ----------
    variance : float
        The global variance tau^2.
    objective : float
        log det Q + n log tau^2, which the parameters minimize.
    """

    def __init__(self, runs: Runs, parameters: Parameters) -> None:
        self.runs, self.parameters = runs, parameters
        self._kernels = parameters.kernels(runs.x, runs.x, runs.squared_distances)
        self._totals = self._kernels.smoother.sum(axis=1)
        n = len(runs.y)
        self.passes = [self._pass(np.ones(n))]
        for _ in range(_PASSES):
            volatility = self.passes[-1].volatility
            self.passes.append(self._pass(np.sqrt(volatility * (n / volatility.sum()))))
        last = self.passes[-1]
        self.variance = float((runs.y - last.mean) @ last.weights) / n
        self.objective = float(2 * np.log(last.factor.diagonal()).sum() + n * np.log(self.variance))

    def _pass(self, scale: Array) -> Pass:
        q = self._kernels.local * scale
        q *= scale[:, None]
        q += self._kernels.broad
        q.ravel()[:: len(q) + 1] += self.runs.jitter
        factor, failed = lapack.dpotrf(q.T, lower=1, clean=0, overwrite_a=1)
        if failed:
            raise np.linalg.LinAlgError("The composite covariance is not positive definite.")
        solved = lapack.dpotrs(factor, self.runs.ones_and_y, lower=1)[0]
        precision, total = solved.sum(axis=0)
        mean = total / precision
        weights = solved[:, 1] - mean * solved[:, 0]
        # This is y - mean - G weights, without the cancellation.
        residuals = self._local_part(scale, weights)
        volatility = self._kernels.smoother @ (residuals * residuals) / self._totals
        return Pass(scale, factor, solved[:, 0], mean, weights, residuals, volatility)

    def _local_part(self, scale: Array, vector: Array) -> Array:
        """(Q - G) vector"""
        return scale * (self._kernels.local @ (scale * vector)) + self.runs.jitter * vector

    def gradient(self) -> Array:
        """The objective's gradient in the coordinates of `Parameters.at`.

        One reverse sweep through the passes costs about as much as the objective, whatever d is.
        Below, `by_a` is the derivative of the objective with respect to a.
        """
        by_broad, by_local, by_smoother = self._by_kernels()
        by_local *= self._kernels.local
        by_smoother *= self._kernels.smoother
        by_logs = by_broad * self._kernels.broad + by_local
        by_logs += self.parameters.bandwidth * by_smoother
        by_logs += by_logs.T
        # sum_ij a_ij (x_ik - x_jk)^2 for every k, with no (d, n, n) array.
        x = self.runs.x
        moments = np.einsum("ij,ij->j", x, by_logs.sum(axis=1)[:, None] * x - by_logs @ x)
        by_rest = [
            -self.parameters.kappa * np.vdot(by_local, self.runs.squared_distances),
            by_local.sum(),
            -np.vdot(by_smoother, self._kernels.exponent),
        ]
        return np.concatenate([-self.parameters.theta * moments, by_rest])

    def _by_kernels(self) -> tuple[Array, Array, Array]:
        last = self.passes[-1]
        lower = np.tril(lapack.dpotri(last.factor, lower=1)[0])
        by_q = lower + lower.T - np.outer(last.weights, last.weights / self.variance)
        by_q.ravel()[:: len(lower) + 1] -= lower.diagonal()
        by_local = by_q * np.outer(last.scale, last.scale)
        by_log_scale = 2 * np.einsum("ij,ij->i", by_local, self._kernels.local)
        # Each earlier pass adds a matrix of rank one to each derivative.
        earlier, terms = self.passes[-2::-1], []
        for done in earlier:
            by_log_scale, *vectors = self._reverse(done, by_log_scale)
            terms.append([*vectors, done.scale, done.weights, done.residuals, done.volatility])
        pull, push, by_sums, scale, weights, residuals, volatility = np.array(terms).swapaxes(0, 1)
        return (
            by_q - pull.T @ weights,
            by_local + push.T @ (scale * weights),
            by_sums.T @ residuals**2 - (by_sums * volatility).sum(axis=0)[:, None],
        )

    def _reverse(self, done: Pass, by_next: Array) -> tuple[Array, Array, Array, Array]:
        """Carry the derivative by the next pass's log scale back to this pass's log scale."""
        by_volatility = (by_next / done.volatility - by_next.sum() / done.volatility.sum()) / 2
        by_sums = by_volatility / self._totals
        by_residuals = 2 * done.residuals * (self._kernels.smoother @ by_sums)
        by_weights = self._local_part(done.scale, by_residuals)
        # The weights are P y for a symmetric P with dP = -P dQ P. This is P by_weights.
        pull = lapack.dpotrs(done.factor, by_weights, lower=1)[0]
        pull -= done.solved_ones * (pull.sum() / done.solved_ones.sum())
        push, scaled = done.scale * (by_residuals - pull), done.scale * done.weights
        local = self._kernels.local
        return push * (local @ scaled) + scaled * (local @ push), pull, push, by_sums
