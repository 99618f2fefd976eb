"""The members' weighted average, and its uncertainty."""

import math

import numpy as np
from scipy.special import softmax

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto import constants
from pytest_vlse.emulators.auto.correlation import MATERN_32, MATERN_52
from pytest_vlse.emulators.auto.intervals import Z_90
from pytest_vlse.emulators.auto.member import LEAST_SD, Member, Moments
from pytest_vlse.emulators.auto.noise import NoiseModel
from pytest_vlse.emulators.auto.posterior import Estimate
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.weights import distinct_share, local_weights, log_weights

_LEAST_WEIGHT = 0.03
_MOST_LEVERAGE = 2.0
_FLATTENING = 3.0


class Ensemble:
    """A weighted average of members that were fitted to these runs, and are compared at `probes`.

    Attributes
    ----------
    members, weights
        Only the members whose weight is not negligible, by descending weight.
    estimates
        The parameters of all members, in the same order.
    errors, error_variances, nuggets, leverage
        The weighted averages of the members' values.
    noise_share
        How much of the nugget is noise. The rest is detail that the runs do not resolve.
    noise_model
        If set, it gives the nugget at new points in place of the members.
    """

    def __init__(
        self, members: list[Member], runs: Runs, probes: Array, noise_share: float
    ) -> None:
        self.runs, self.noise_share = runs, noise_share
        self.noise_model: NoiseModel | None = None
        at_probes = _moments_of(members, probes, with_sd=True)
        scores = log_weights(members, runs, at_probes)
        weights, order = softmax(scores), np.argsort(-scores, kind="stable")
        self.estimates = [members[j].estimate for j in order]
        kept = order[weights[order] >= _LEAST_WEIGHT]
        self.members, self.weights = [members[j] for j in kept], weights[kept] / weights[kept].sum()
        self.errors: Array = self.weights @ [member.errors for member in self.members]
        self.error_variances: Array = (
            self.weights @ [member.error_variances for member in self.members] + LEAST_SD**2
        )
        self.nuggets: Array = self.weights @ [member.nuggets for member in self.members]
        leverages = [member.estimate.leverage for member in self.members]
        self.leverage = min(float(self.weights @ leverages), _MOST_LEVERAGE)
        mixture = self._mixture(Moments(*(values[kept] for values in at_probes)))
        self._typical_variance = mixture.variance.mean()
        # The best members may have won by chance, so the others' disagreement counts a little.
        flatter = local_weights(members, softmax(scores / _FLATTENING), at_probes.mean)
        doubt = (flatter * (at_probes.mean - mixture.mean) ** 2).sum(axis=0).mean()
        self._inflation = 1 + constants.LOW_WEIGHT_DISAGREEMENT * doubt / self._typical_variance
        self._residual_factor = self._from_residuals()
        self._sd_factor = self._residual_factor * self._for_estimated_parameters()

    def predict(self, x: Array, with_sd: bool) -> Moments:
        """The moments at points (m, d). Only the mean is meaningful unless `with_sd`."""
        mean, variance, nugget, skew = self._mixture(_moments_of(self.members, x, with_sd))
        # Errors vary less from place to place than the model expects, but are still 0 at the runs.
        variance += constants.VARIANCE_SMOOTHING * np.sqrt(variance * self._typical_variance)
        variance *= self._inflation * self._sd_factor**2
        if self.noise_model is None:
            nugget *= max(self._residual_factor, self._sd_factor) ** 2
        elif with_sd:
            nugget = self.noise_model.variance(x, mean)
            skew *= (variance / (variance + nugget)) ** 1.5  # The noise's own is added later.
        return Moments(mean, variance, nugget, skew)

    def best_estimates(self, count: int) -> list[Estimate]:
        """The best members' parameters. One is Matérn, since more runs may reveal rough detail."""
        rough = [each for each in self.estimates if each.spec.family in (MATERN_52, MATERN_32)][:1]
        others = [each for each in self.estimates if not any(each is one for one in rough)]
        return others[: count - len(rough)] + rough

    def _mixture(self, members: Moments) -> Moments:
        weights = local_weights(self.members, self.weights, members.mean)
        mean, variance, nugget, skew = ((weights * values).sum(axis=0) for values in members)
        disagreement = (weights * (members.mean - mean) ** 2).sum(axis=0)
        return Moments(mean, variance + disagreement + LEAST_SD**2, nugget, skew)

    def _for_estimated_parameters(self) -> float:
        """A factor for the sd: a member's variance treats its parameters as known."""
        n, d = self.runs.x.shape
        return math.exp(
            constants.LOG_SD
            + constants.LOG_SD_PER_LEVERAGE * self.leverage
            + constants.LOG_SD_PER_INPUT_PER_RUN * min(d / n, 1)
        )

    def _from_residuals(self) -> float:
        """A factor for the sd that moves 90% intervals towards covering 90% of left-out runs."""
        n = len(self.errors)
        ratio = np.quantile(abs(self.errors) / np.sqrt(self.error_variances), 0.9) / Z_90
        # On a grid, small leave-one-out errors say nothing about the error between the levels.
        least = constants.LEAST_RESIDUAL_RATIO ** distinct_share(self.runs.x)
        return float(max(ratio, least) ** (constants.RESIDUAL_POWER * n / (n + constants.FEW_RUNS)))


def _moments_of(members: list[Member], x: Array, with_sd: bool) -> Moments:
    """Each array has a row for each member."""
    return Moments(*np.array([member.predict(x, with_sd) for member in members]).swapaxes(0, 1))
