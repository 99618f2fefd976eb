"""The weight of each member in the average."""

import math

import numpy as np
from scipy.special import softmax

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto import constants
from pytest_vlse.emulators.auto.correlation import MATERN_32
from pytest_vlse.emulators.auto.member import LEAST_SD, Member, Moments
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.specs import Part

_TIE = 1e-5  # In units of the outputs' range.
_MOST_RUNS_PER_INPUT = 200
_EXTRAPOLATING_PARTS = Part.OUTPUT_WARP | Part.AMPLITUDE | Part.RIDGE


def log_weights(members: list[Member], runs: Runs, at_probes: Moments) -> Array:
    """High for members that fit the runs, expect small errors and agree with the others.

    Each array of `at_probes` has a row for each member and a column for each of some new points.
    Leave-one-out errors count for little on few runs, where a search can make them tiny.
    """
    n, d = runs.x.shape
    deviances = np.array([member.estimate.deviance for member in members])
    left_out = np.array([np.mean(member.errors**2) for member in members]) + LEAST_SD**2
    specs = [member.estimate.spec for member in members]
    # This nears 1 as a member's parameters become able to fit any runs exactly.
    fitted_shares = np.clip([member.estimate.leverage / 2 for member in members], 0, 0.9999)
    penalties = (
        constants.RISK_WEIGHT * np.log(_risks(members, at_probes))
        + _deviance_weight(members[deviances.argmin()], runs) * deviances
        + constants.LEAVE_ONE_OUT_WEIGHT * min(n / d, _MOST_RUNS_PER_INPUT) * np.log(left_out)
        - constants.LEVERAGE_WEIGHT * np.log1p(-(fitted_shares**2))
    )
    # These expect larger errors than they make, whereas a smooth member's mode expects smaller.
    bonuses = constants.ROUGH_BONUS * np.array([spec.family == MATERN_32 for spec in specs])
    bonuses = bonuses + constants.MEAN_BONUS * np.array([spec.takes_mean for spec in specs])
    return np.asarray(bonuses - penalties * n / (n + constants.FEW_RUNS))


def _risks(members: list[Member], at_probes: Moments) -> Array:
    """Each member's expected squared error: its variance plus its distance from a consensus."""
    variance = at_probes.variance.mean(axis=1) + LEAST_SD**2
    nugget = at_probes.nugget.mean(axis=1)
    complexity = np.maximum([member.estimate.complexity for member in members], 0)
    shares = softmax(-np.log(variance + nugget) - constants.CONSENSUS_PENALTY * complexity)
    distance = ((at_probes.mean - shares @ at_probes.mean) ** 2).mean(axis=1)
    return np.asarray(variance + constants.NUGGET_IN_RISK * nugget + distance)


def _deviance_weight(likeliest: Member, runs: Runs) -> float:
    """High where most of the error is noise, so that the likelihood's assumptions hold.

    It is low on a grid, and where many outputs tie at their minimum or maximum: there a flexible
    member can reach a high likelihood yet predict badly.
    """
    n = len(runs.y)
    noisiness = np.mean(likeliest.nuggets / runs.counts / (likeliest.error_variances + LEAST_SD**2))
    weight = constants.DEVIANCE_WEIGHT * math.sqrt(n)
    weight += constants.NOISY_DEVIANCE_WEIGHT * n * noisiness**4
    untied_share = min((2 + np.count_nonzero((runs.y > _TIE) & (runs.y < 1 - _TIE))) / n, 1)
    return float(
        weight * distinct_share(runs.x) ** constants.GRID_POWER * untied_share**constants.TIES_POWER
    )


def distinct_share(x: Array) -> float:
    """The share of input values that are distinct: 1 for a Latin hypercube, small for a grid."""
    return float(np.mean(np.diff(np.sort(x, axis=0), axis=0) > 0))


def local_weights(members: list[Member], weights: Array, means: Array) -> Array:
    """The weights at each point: lower where a flexible member predicts far outside [0, 1]."""
    is_flexible = np.array([[bool(member.parts & _EXTRAPOLATING_PARTS)] for member in members])
    outside = np.where(is_flexible, means - means.clip(0, 1), 0).clip(-1e50, 1e50)
    local = weights[:, None] / (1 + constants.EXTRAPOLATION_PENALTY * outside**2)
    return np.asarray(local / local.sum(axis=0))
