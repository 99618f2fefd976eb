"""The search for each member's parameters, which starts from those of the members before it."""

import math

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto import warps
from pytest_vlse.emulators.auto.objective import Prior
from pytest_vlse.emulators.auto.posterior import Estimate, Posterior
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.specs import (
    TRENDS,
    MemberSpec,
    Part,
    flexible_parameter_count,
    space_of,
    trend_terms,
    uniformizing_warps,
)
from pytest_vlse.emulators.gp.trend import Trend

_STEPS = 80
_STEPS_BEFORE_DRAWS = 6  # Any nearer the mode, a short run of draws could not get away from it.
_CANDIDATES, _THOROUGH_CANDIDATES = 6, 16  # Random points, of which the best is a start.
_LATEST, _BEST_EARLIER = 2, 1
_LOG_NUGGETS = -36.0, -24.0, -16.0, -9.0
# A step takes time as the cube of the number of parameters. Above this number, only members with
# nothing but length scales and a nugget are fitted.
_MOST_PARAMETERS = 200
_PLAIN = Part.SCALES | Part.NUGGET
_MOST_TERMS, _MOST_TERMS_PER_RUN, _MOST_LEVERAGE = 100, 0.7, 0.9999
_SECOND_RIDGE_SD = 0.3
# With no more runs than this, a member that has many modes is searched thoroughly: from more
# starts, and to a finer tolerance.
_MOST_THOROUGH_RUNS, _FINE_TOLERANCE = 50, 0.01


class Search:
    """Fits members in turn to inputs (n, d) and outputs (n,) in [0, 1]."""

    def __init__(self, runs: Runs, rng: np.random.Generator) -> None:
        self.runs, self._rng = runs, rng
        self.found: list[Estimate] = []
        self._slopes = np.linalg.lstsq(runs.x - runs.x.mean(axis=0), runs.y, rcond=None)[0]
        self._input_warps = uniformizing_warps(runs.x)
        self._trends: dict[Part, Trend | None] = {}

    def fit(self, spec: MemberSpec, start: Estimate | None = None) -> float:
        """Add a member's estimate to `found`. Returns its value: infinite if there is none.

        `start` competes with the random starts.
        """
        if (posterior := self._posterior(spec)) is None:
            return math.inf
        prior, starts = posterior.space.prior, []
        is_thorough = spec.has_many_modes and len(self.runs.y) <= _MOST_THOROUGH_RUNS
        if self.found:
            promising = self.found if is_thorough else self._promising()
            earlier = [self._start(spec, prior, each.estimated) for each in promising]
            starts.append(posterior.likeliest(np.array(earlier)))
        is_cheap = Part.INPUT_WARPS not in spec.parts
        if spec.has_random_start or is_thorough or (spec.has_many_modes and is_cheap):
            drawn = self._draw(spec, prior, _THOROUGH_CANDIDATES if is_thorough else _CANDIDATES)
            given = [start.table[prior.rows, prior.columns]] if start else []
            starts.append(posterior.likeliest(np.vstack([drawn, *given])))
        if spec.takes_mean:
            return self._add(posterior.mean(starts[0], _STEPS_BEFORE_DRAWS, self._rng))
        if is_thorough:
            return self._add(posterior.mode(starts, _STEPS, _FINE_TOLERANCE))
        return self._add(posterior.mode(starts, _STEPS, rival=self._least_value()))

    def value_without_nugget(self, estimate: Estimate) -> float:
        """The value of an estimate's other parameters, once its nugget is taken away."""
        spec = estimate.spec._replace(parts=estimate.spec.parts & ~Part.NUGGET)
        posterior = Posterior(spec, estimate.trend, self.runs, self._input_warps)
        prior = posterior.space.prior
        return float(posterior.values(estimate.table[prior.rows, prior.columns][None])[0])

    def refine(self, estimate: Estimate, steps: int) -> None:
        """Continue from an estimate for fewer runs, allowing a nugget, and add it to `found`."""
        if posterior := self._posterior(estimate.spec.with_nugget()):
            prior = posterior.space.prior
            starts = np.tile(estimate.table[prior.rows, prior.columns], (len(_LOG_NUGGETS), 1))
            starts[:, -1] = np.maximum(starts[:, -1], _LOG_NUGGETS)
            start = posterior.likeliest(starts)
            if estimate.spec.takes_mean:
                self._add(posterior.mean(start, steps // 2, self._rng))
            else:
                self._add(posterior.mode([start], steps, rival=self._least_value()))

    def best(self) -> Estimate:
        """The estimate of least value so far."""
        return min(self.found, key=lambda estimate: estimate.value)

    def _least_value(self) -> float:
        return self.best().value if self.found else math.inf

    def _promising(self) -> list[Estimate]:
        """The latest estimates, which are of like members, and the best of the earlier ones."""
        earlier = sorted(self.found[:-_LATEST], key=lambda estimate: estimate.deviance)
        return self.found[-_LATEST:] + earlier[:_BEST_EARLIER]

    def _add(self, estimate: Estimate | None) -> float:
        if estimate is None:
            return math.inf
        self.found.append(estimate)
        return estimate.value

    def _posterior(self, spec: MemberSpec) -> Posterior | None:
        parts, kind, (n, d) = spec.parts, spec.parts & TRENDS, self.runs.x.shape
        if parts not in _PLAIN and len(space_of(parts, d).lower) > _MOST_PARAMETERS:
            return None
        if kind not in self._trends:
            self._trends[kind] = self._trend(kind)
        trend, shapes = self._trends[kind], flexible_parameter_count(parts, d)
        # With as many of these as runs, a mode could fit any runs exactly, with an sd of zero.
        if not trend or (shapes and shapes + trend.size + 1 >= (2 * n if spec.takes_mean else n)):
            return None
        return Posterior(spec, trend, self.runs, self._input_warps)

    def _trend(self, kind: Part) -> Trend | None:
        """The trend of this kind, or None if the runs are too few or too uneven to test it."""
        x = self.runs.x
        n, size = len(x), 1 + trend_terms(kind, x[:1]).size
        if size > min(_MOST_TERMS_PER_RUN * n, _MOST_TERMS):
            return None
        trend = Trend(terms := trend_terms(kind, x))
        leverages = 1 / n + (trend.regressors(terms)[:, 1:] ** 2).sum(axis=1)
        return trend if leverages.max() < _MOST_LEVERAGE else None

    def _start(self, spec: MemberSpec, prior: Prior, earlier: Array) -> Array:
        """A point with an earlier member's parameters, and the priors' centres for the rest."""
        table, d = earlier.copy(), self.runs.x.shape[1]
        if spec.takes_mean:  # Members that find their ridges afresh err differently.
            table[warps.RIDGE : warps.RIDGE_SIZE + 1] = np.nan
        if Part.RIDGE in spec.parts and np.isnan(table[warps.RIDGE, 0]):
            has_scales = Part.SCALES in spec.parts and not np.isnan(table[warps.SCALE, 0])
            slopes = self._slopes / (np.exp(table[warps.SCALE, :d]) if has_scales else 1)
            table[warps.RIDGE, :d] = slopes / max(math.sqrt(slopes @ slopes / d), 1e-12)
            table[warps.SCALE, d] -= 0.3  # The ridge adds to every distance.
        if Part.SECOND_RIDGE in spec.parts and np.isnan(table[warps.SECOND_RIDGE, 0]):
            table[warps.SECOND_RIDGE, :d] = self._rng.normal(0, _SECOND_RIDGE_SD, d)
        point = table[prior.rows, prior.columns]
        return np.where(np.isnan(point), prior.centre, point)

    def _draw(self, spec: MemberSpec, prior: Prior, count: int) -> Array:
        """Random starting points, from very long correlation lengths to very short ones."""
        n, d = self.runs.x.shape
        centre = self._start(spec, prior, np.full((warps.ROWS, d + 1), np.nan))
        deviates = self._rng.normal(0, 0.5, (count, len(centre)))
        drawn = centre + np.minimum(prior.spread, 2.0) * deviates
        drawn[:, 0] = np.linspace(-1.0, 1.5 + math.log(n / 5) / d, count) - math.log(d) / 2
        # A ridge starts large, and every second one points anywhere.
        is_slope = (prior.rows == warps.RIDGE) & (prior.columns < d)
        drawn[1::2, is_slope] = 2 * deviates[1::2, is_slope]
        drawn[:, prior.rows == warps.RIDGE_SIZE] += 1
        return drawn
