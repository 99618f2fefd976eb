"""The members' weights, and the mean and sd of their average.

The forms of both rules are reasoned, but their constants are fitted, on the development half of
`benchmarks/auto_gp.py`.
"""

import math

import numpy as np
from scipy.special import ndtri, softmax

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.auto.correlation import MATERN_32, MATERN_52
from pytest_vlse.emulators.auto.member import Member
from pytest_vlse.emulators.auto.search import Optimum

_PROBES = 64
# In units of the outputs' range: what rounding leaves of a prediction, and of a nugget.
_LEAST_SD, LEAST_NOISE_SD = 1e-9, 1e-6
_LEAST_WEIGHT = 1e-4
# From about this many runs on, leave-one-out errors are nearly those at new points.
_MANY_RUNS = 300


class Blend:
    """A weighted average of members, fitted at the inputs x.

    `noise_share` is how much of a nugget is noise. The rest counts as error in the prediction.
    """

    def __init__(
        self, members: list[Member], x: Array, noise_share: float, rng: np.random.Generator
    ) -> None:
        self.members, self._noise_share = members, noise_share
        probes = spread_like(x, rng.random((_PROBES, x.shape[1])))
        means, variances = self._moments(probes, with_sd=True)
        weights = _weigh(members, means, variances, noise_share)
        order = np.argsort(-weights, kind="stable")
        self._ranked = [members[j].optimum for j in order]
        kept = order[weights[order] >= _LEAST_WEIGHT]
        self.members, self.weights = [members[j] for j in kept], weights[kept] / weights[kept].sum()
        nuggets = [member.nugget_variance for member in self.members]
        self.noise_sd = math.sqrt(noise_share * (self.weights @ nuggets))
        if self.noise_sd < LEAST_NOISE_SD:
            self.noise_sd = self._noise_share = 0.0
        # A member's own variance takes its parameters as known, which flatters a flexible one.
        occam = np.clip([member.optimum.occam for member in self.members], 0, 2)
        self._inflation = math.exp(self.weights @ occam)
        self._typical_variance = self._mixture(means[kept], variances[kept])[1].mean()
        self._sd_factor = self._calibration(len(x))

    def predict(self, x: Array, with_sd: bool) -> tuple[Array, Array | float]:
        """The mean at points (m, d) and, if `with_sd`, the sd less noise."""
        mean, variance = self._mixture(*self._moments(x, with_sd))
        # Errors vary less from place to place than the model expects, though still 0 at the runs.
        variance += np.sqrt(variance * self._typical_variance) / 4
        return mean, self._sd_factor * np.sqrt(variance)

    def finalists(self, count: int) -> list[Optimum]:
        """The best members' parameters, and those of a rough one, for more runs may show detail."""
        rough = [each for each in self._ranked if each.recipe.family in (MATERN_52, MATERN_32)][:1]
        others = [each for each in self._ranked if not any(each is one for one in rough)]
        return others[: count - len(rough)] + rough

    def _moments(self, x: Array, with_sd: bool) -> tuple[Array, Array]:
        means, sds = np.empty((2, len(self.members), len(x)))
        for j, member in enumerate(self.members):
            means[j], sds[j] = member.predict(x, with_sd, 1 - self._noise_share)
        return means, sds**2 + _LEAST_SD**2

    def _mixture(self, means: Array, variances: Array) -> tuple[Array, Array]:
        """Members share their runs, and so some of their errors: disagreement counts twice."""
        mean = self.weights @ means
        return mean, self.weights @ (self._inflation * variances + 2 * (means - mean) ** 2)

    def _calibration(self, n: int) -> float:
        """A factor for the sd: larger on few runs, and where left-out runs fall far outside."""
        errors = self.weights @ [member.errors for member in self.members]
        variances = self.weights @ [member.error_sds**2 for member in self.members]
        excess = np.quantile(abs(errors) / np.sqrt(variances + _LEAST_SD**2), 0.9) / ndtri(0.95)
        trust = n**2 / (n**2 + _MANY_RUNS**2)
        level = math.exp(-0.42 + 5.5 / max(n, 5) + 0.28 * trust)
        return float(level * np.clip(excess, 0.22, 4.5) ** (0.75 + trust / 4))


def _weigh(members: list[Member], means: Array, variances: Array, noise_share: float) -> Array:
    """Weights that favour members which fit the runs, expect small errors and agree with others.

    Leave-one-out errors are a guide only under noise: without it, a search can make them tiny.
    """
    optima, errors = zip(*((member.optimum, member.errors) for member in members), strict=True)
    n, variance = len(errors[0]), variances.mean(axis=1)
    occam, surprise = np.array([(optimum.occam, optimum.surprise) for optimum in optima]).T
    consensus = softmax(-np.log(variance) - 2 * occam) @ means
    risk = variance + ((means - consensus) ** 2).mean(axis=1)
    penalty = 2.3 * np.log(risk) + math.sqrt(n) / 5 * surprise + occam / 2
    penalty += noise_share * n / 10 * np.log(np.mean(np.square(errors), axis=1) + _LEAST_SD**2)
    return np.asarray(softmax(-1.2 * n / (n + 12) * penalty))


def spread_like(x: Array, uniform: Array) -> Array:
    """Points with independent inputs, from uniform ones. Each input is spread as it is in x."""
    columns = []
    for values, draws in zip(x.T, uniform.T, strict=True):
        levels = np.unique(values)
        # Two levels are a switch, but between three or more lie values that may well be asked for.
        places = np.round(draws) if len(levels) == 2 else draws * (len(levels) - 1)
        columns.append(np.interp(places, np.arange(len(levels)), levels))
    return np.column_stack(columns)
