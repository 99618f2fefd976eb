"""The posterior of one member's parameters, and their estimate: its mode or its mean."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.algebra.descent import Descent
from pytest_vlse.emulators.auto.correlation import MemberCorrelation
from pytest_vlse.emulators.auto.derivatives import (
    Derivatives,
    evaluate_or_descend,
    leave_one_out_slopes,
)
from pytest_vlse.emulators.auto.langevin import draw_parameters
from pytest_vlse.emulators.auto.objective import new_workspace
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.specs import MemberSpec, Part, feature_count, space_of, trend_terms
from pytest_vlse.emulators.gp.trend import Trend

# A search ends when a step is expected to lower the deviance by less than this. A member without a
# nugget has long, flat valleys, along which its predictions still improve.
_TOLERANCE, _EXACT_TOLERANCE = 0.3, 0.1
_TINY_LOG_NUGGET = -14.0
_DRAWS, _UNUSED_DRAWS = 9, 1


class Estimate(NamedTuple):
    """A member's parameters, and how well they explain the runs."""

    spec: MemberSpec
    trend: Trend
    value: float  # -2 log posterior, less a constant.
    deviance: float  # That, for each degree of freedom.
    complexity: float  # log det(posterior precision / prior precision), for each degree of freedom.
    leverage: float  # About how much a run's left-out error would grow if it were truly left out.
    table: Array
    estimated: Array  # The table, with NaN for what was held fixed.


class Posterior:
    """The posterior density of one member's parameters."""

    def __init__(self, spec: MemberSpec, trend: Trend, runs: Runs, input_warps: Array) -> None:
        self.spec, self.trend, d = spec, trend, runs.x.shape[1]
        self.space = space_of(spec.parts, d).around(input_warps)
        regressors = trend.regressors(trend_terms(spec.parts, runs.x))
        prior, lower, upper, table = self.space
        mixing, complements = np.zeros((2, feature_count(spec.parts, d)))
        noise = np.zeros(len(runs.y))
        factors = MemberCorrelation(spec.family, spec.is_radial, mixing, complements, noise)
        self.work = new_workspace(runs, regressors, factors, prior, table)
        self.derivatives = Derivatives.of(self.work)
        self.descent = Descent.within(lower, upper)

    def values(self, points: Array) -> Array:
        """-2 log posterior at each point, less a constant."""
        values = np.empty(len(points))
        evaluate_or_descend(self.work, self.derivatives, self.descent, points, values, math.inf)
        return values

    def likeliest(self, points: Array) -> Array:
        """The best of these points."""
        return np.asarray(points[self.values(points).argmin() if len(points) > 1 else 0])

    def mode(
        self, starts: list[Array], steps: int, tolerance: float = 0.0, rival: float = math.inf
    ) -> Estimate | None:
        """The best end of descents from these starts; None if the posterior is 0 at all of them.

        A descent stops early if it is not closing in on `rival`, the value of another member.
        A `tolerance` of 0 stands for the usual one.
        """
        least, estimate = math.inf, None
        for start in starts:
            if (value := self._descend(start, steps, tolerance, min(rival, least))) < least:
                least, estimate = value, self._estimate()
        return estimate

    def mean(self, start: Array, steps: int, rng: np.random.Generator) -> Estimate | None:
        """The mean of some draws, which begin after a few steps of descent."""
        if self._descend(start, steps) == math.inf:
            return None
        draws = rng.normal(size=(_DRAWS, len(start)))
        highest = draw_parameters(self.work, self.derivatives, self.descent, draws)
        # Where the posterior is a thin curved ridge, the mean is off it.
        if not self._descend(draws[_UNUSED_DRAWS:].mean(axis=0), steps=0) < highest:
            self._descend(draws[-1], steps=0)
        return self._estimate()

    def _descend(
        self, start: Array, steps: int, tolerance: float = 0.0, rival: float = math.inf
    ) -> float:
        is_noisy = Part.NUGGET in self.spec.parts and start[-1] > _TINY_LOG_NUGGET
        tolerance = tolerance or (_TOLERANCE if is_noisy else _EXACT_TOLERANCE)
        self.descent.polish(start, steps, self.derivatives.hessian, tolerance)
        no_points = np.empty((0, 0)), np.empty(0)
        evaluate_or_descend(self.work, self.derivatives, self.descent, *no_points, rival)
        return self.descent.value

    def _estimate(self) -> Estimate:
        """Where the last descent ended."""
        prior, hessian, n = self.space.prior, self.derivatives.hessian, len(self.work.y)
        table, estimated = self.work.table.copy(), np.full(self.space.table.shape, np.nan)
        estimated[prior.rows, prior.columns] = self.descent.point
        value, freedom = self.descent.value, n - self.trend.size
        factor, pivots, _ = lapack.dgetrf(hessian)
        complexity = np.log(abs(factor.diagonal()) / 2 * prior.spread**2).sum() / freedom
        deviance = (value - math.log(n)) / freedom
        slopes = np.zeros(self.derivatives.whitened.shape)
        leave_one_out_slopes(self.work, self.derivatives, slopes)
        leverage = 2 * lapack.dgetrs(factor, pivots, slopes @ slopes.T)[0].trace() / n
        return Estimate(
            self.spec, self.trend, value, deviance, complexity, leverage, table, estimated
        )
