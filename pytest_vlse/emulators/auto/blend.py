"""The members' weights, and the mean and sd of their average."""

import math

import numpy as np
from scipy.special import softmax

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.auto.correlation import GAUSSIAN
from pytest_vlse.emulators.auto.member import Member
from pytest_vlse.emulators.auto.search import Optimum

_PROBES = 64
# No prediction is surer than rounding allows, in units of the outputs' range.
_LEAST_SD = 1e-12
_LEAST_WEIGHT = 1e-4


class Blend:
    """A weighted average of members.

    Parameters
    ----------
    noise_share
        How much of a member's nugget is noise. The rest counts as error in the prediction.
    """

    def __init__(
        self, members: list[Member], x: Array, noise_share: float, rng: np.random.Generator
    ) -> None:
        self.members, self.noise_share = members, noise_share
        weights = self._weigh(spread_like(x, rng.random((_PROBES, x.shape[1]))), len(x))
        self._ranked = [members[j].optimum for j in np.argsort(-weights, kind="stable")]
        kept = [j for j in np.argsort(-weights, kind="stable") if weights[j] >= _LEAST_WEIGHT]
        self.members, self.weights = [members[j] for j in kept], weights[kept] / weights[kept].sum()
        nuggets = [member.nugget_variance for member in self.members]
        self.noise_sd = math.sqrt(noise_share * (self.weights @ nuggets))

    def predict(self, x: Array, with_sd: bool) -> tuple[Array, Array | float]:
        """The mean at points (m, d) and, if `with_sd`, the sd less noise."""
        means, variances = self._moments(x, with_sd)
        mean = (self.weights[:, None] * means).sum(axis=0)
        if not with_sd:
            return mean, 0.0
        return mean, np.sqrt(1.3 * self.weights @ (variances + 2 * (means - mean) ** 2))

    def finalists(self, count: int) -> list[Optimum]:
        """The best members' parameters, and those of a rough one, for more runs may show detail."""
        rough = [each for each in self._ranked if each.recipe.family > GAUSSIAN][:1]
        others = [each for each in self._ranked if not any(each is one for one in rough)]
        return others[: count - len(rough)] + rough

    def _moments(self, x: Array, with_sd: bool) -> tuple[Array, Array]:
        means, sds = np.empty((2, len(self.members), len(x)))
        for j, member in enumerate(self.members):
            means[j], sds[j] = member.predict(x, with_sd, 1 - self.noise_share)
        return means, sds**2 + _LEAST_SD**2

    def _weigh(self, probes: Array, n: int) -> Array:
        """Weights that favour members which expect small errors and agree with the others.

        Leave-one-out errors would be no guide: with many parameters, a search makes them tiny.
        """
        means, variances = self._moments(probes, with_sd=True)
        variance = variances.mean(axis=1)
        optima = [member.optimum for member in self.members]
        occam = np.array([optimum.occam for optimum in optima])
        surprise = np.array([optimum.surprise for optimum in optima])
        consensus = softmax(-np.log(variance) - 2 * occam) @ means
        risk = variance + ((means - consensus) ** 2).mean(axis=1)
        return np.asarray(softmax(-2.3 * np.log(risk) - math.sqrt(n) / 5 * surprise - occam / 2))


def spread_like(x: Array, uniform: Array) -> Array:
    """Points with independent inputs, from uniform ones. Each input is spread as it is in x."""
    columns = []
    for values, draws in zip(x.T, uniform.T, strict=True):
        levels = np.unique(values)
        # Two levels are a switch, but between three or more lie values that may well be asked for.
        places = np.round(draws) if len(levels) == 2 else draws * (len(levels) - 1)
        columns.append(np.interp(places, np.arange(len(levels)), levels))
    return np.column_stack(columns)
