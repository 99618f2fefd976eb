"""The search for each member's parameters, which starts from those of the members before it."""

import functools
import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.algebra.descent import Descent
from pytest_vlse.emulators.auto import warps
from pytest_vlse.emulators.auto.objective import Prior, Problem, descend, evaluate, new_problem
from pytest_vlse.emulators.auto.recipes import Part, Recipe, space_of, trend_terms
from pytest_vlse.emulators.gp.trend import Trend

_STEPS = 60
_LOG_NUGGETS = -36.0, -24.0, -16.0, -9.0
_CANDIDATES = 6
_TRENDS = Part.LINEAR | Part.SQUARES | Part.QUADRATIC


class Optimum(NamedTuple):
    recipe: Recipe
    trend: Trend
    surprise: float  # -2 log posterior for each degree of freedom, less a constant.
    occam: float  # How far the runs narrowed the prior, on the same scale: the fit's flexibility.
    table: Array
    estimates: Array  # The table, with NaN for what was not estimated.


class Search:
    """Fits recipes in turn to inputs (n, d) and outputs (n,) in [0, 1]."""

    def __init__(self, x: Array, y: Array, rng: np.random.Generator) -> None:
        self.x, self.y, self.rng = x, y, rng
        self.found: list[Optimum] = []
        slopes = np.linalg.lstsq(x - x.mean(axis=0), y, rcond=None)[0]
        self._direction = slopes / max(float(np.linalg.norm(slopes)), 1e-12)
        self._trends: dict[Part, Trend | None] = {}

    def trend(self, parts: Part) -> Trend | None:
        """The trend of these parts, or None if the runs are too few or too uneven to test it."""
        if (kind := parts & _TRENDS) not in self._trends:
            terms, self._trends[kind] = trend_terms(kind, self.x), None
            if not kind or terms.shape[1] + 1 <= min(0.7 * len(terms), 100):
                trend = Trend(terms)
                leverages = 1 / len(terms) + (trend.regressors(terms)[:, 1:] ** 2).sum(axis=1)
                self._trends[kind] = trend if leverages.max() < 0.9999 else None
        return self._trends[kind]

    def fit(self, recipe: Recipe) -> float:
        """Add a recipe's optimum to `found`. Returns its value: infinite if it cannot be fitted."""
        if (problem := self._problem(recipe)) is None:
            return math.inf
        prior, score = problem.prior, functools.partial(evaluate, problem)
        default, starts = prior.centre.copy(), []
        if Part.RIDGE in recipe.parts:
            is_slope = (prior.rows == warps.RIDGE) & (prior.columns < self.x.shape[1])
            default[is_slope] = self._direction[prior.columns[is_slope]]
        if self.found:
            tables = np.array([each.estimates for each in self.found])
            earlier = np.ascontiguousarray(tables[:, prior.rows, prior.columns])
            starts.append(min(np.where(np.isnan(earlier), default, earlier), key=score))
        if recipe.fresh_starts:
            starts += sorted(self._draw(default, prior), key=score)[: recipe.fresh_starts]
        return self._descend(recipe, problem, starts, _STEPS)

    def refine(self, optimum: Optimum, steps: int) -> None:
        """Add to `found` the optimum near one for fewer runs. More runs may call for a nugget."""
        recipe = optimum.recipe.with_noise()
        if (problem := self._problem(recipe)) is not None:
            starts = np.tile(optimum.table[problem.prior.rows, problem.prior.columns], (4, 1))
            starts[:, -1] = np.maximum(starts[:, -1], _LOG_NUGGETS)
            start = min(starts, key=functools.partial(evaluate, problem))
            self._descend(recipe, problem, [start], steps)

    def _problem(self, recipe: Recipe) -> Problem | None:
        d, parts = self.x.shape[1], recipe.parts
        if (trend := self.trend(parts)) is None:
            return None
        space, regressors = space_of(parts, d), trend.regressors(trend_terms(parts, self.x))
        features = d + (Part.RIDGE in parts)
        return new_problem(
            self.x, self.y, regressors, recipe.family, features, space.prior, space.table
        )

    def _descend(self, recipe: Recipe, problem: Problem, starts: list[Array], steps: int) -> float:
        (n, d), prior, trend = self.x.shape, problem.prior, self.trend(recipe.parts)
        assert trend is not None
        space = space_of(recipe.parts, d)
        descent, value = Descent.within(space.lower, space.upper), math.inf
        for start in starts:
            descent.begin(start, steps, value - 1.0)
            descend(problem, descent)
            if descent.value < value:
                value, point, hessian = descent.value, descent.point.copy(), descent.hessian / 2
        if value < math.inf:
            table, estimates = space.table.copy(), np.full(space.table.shape, np.nan)
            table[prior.rows, prior.columns] = estimates[prior.rows, prior.columns] = point
            occam = np.linalg.slogdet(hessian * np.outer(prior.spread, prior.spread))[1]
            freedom = n - trend.size
            surprise = (value - math.log(n)) / freedom
            self.found.append(Optimum(recipe, trend, surprise, occam / freedom, table, estimates))
        return value

    def _draw(self, default: Array, prior: Prior) -> Array:
        """Starts, from ones where all runs are alike to ones where even neighbours differ."""
        n, d = self.x.shape
        deviates = self.rng.normal(0, 0.5, (_CANDIDATES, len(default)))
        drawn = default + np.minimum(prior.spread, 2.0) * deviates
        drawn[:, 0] = np.linspace(-1.0, 1.5 + math.log(n / 5) / d, _CANDIDATES) - math.log(d) / 2
        return drawn
