"""The kinds of member: which parameters each estimates, and their priors."""

import enum
import functools
import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto import warps
from pytest_vlse.emulators.auto.correlation import CAUCHY, GAUSSIAN
from pytest_vlse.emulators.auto.objective import Prior
from pytest_vlse.emulators.gp.trend import quadratic_terms


class Part(enum.Flag):
    """What a member may have besides one length scale for all inputs."""

    SCALES = enum.auto()  # A length scale for each input.
    COMMON_MIXING = enum.auto()  # One mixing weight for all inputs. Without it, a member is radial.
    INPUT_MIXING = enum.auto()  # A mixing weight for each input.
    INPUT_WARPS = enum.auto()  # A warp of each input, and one that they share.
    OUTPUT_WARP = enum.auto()
    BOX_COX = enum.auto()  # A power for the output's warp.
    RIDGE = enum.auto()  # A linear combination of the inputs' features, as one more.
    SECOND_RIDGE = enum.auto()
    AMPLITUDE = enum.auto()  # The process's log sd is linear in the inputs.
    NUGGET = enum.auto()
    LINEAR = enum.auto()  # The last three are trends.
    SQUARES = enum.auto()
    QUADRATIC = enum.auto()


TRENDS = Part.LINEAR | Part.SQUARES | Part.QUADRATIC
_CANDIDATE_WARPS = np.arange(-24.75, 25, 0.5)
# A log likelihood ratio against evenly spread values.
_CLEARLY_UNEVEN = 6.0


class MemberSpec(NamedTuple):
    """A kind of member. Its parameters are their posterior mode, or with `takes_mean` their mean.

    Its search starts from an earlier member's parameters, and perhaps from a random point too.
    """

    family: int
    parts: Part
    has_random_start: bool = False
    takes_mean: bool = False

    @property
    def is_radial(self) -> bool:
        return Part.COMMON_MIXING not in self.parts

    @property
    def has_many_modes(self) -> bool:
        return self.family in (GAUSSIAN, CAUCHY) and Part.NUGGET not in self.parts

    def with_nugget(self) -> "MemberSpec":
        return self._replace(parts=self.parts | Part.NUGGET)


class _Entry(NamedTuple):
    part: Part
    row: int
    is_shared: bool  # True for the row's last entry, False for one entry for each input.
    centre: float
    spread: float
    lower: float
    upper: float
    # With many inputs the spread is this over d, so that chance alone does not bend the fit.
    total_spread: float = math.inf


_ALWAYS = Part(0)
# A point of a search has its coordinates in this order: the shared scale first, the nugget last.
_PRIORS = [
    _Entry(_ALWAYS, warps.SCALE, True, 0.0, 2.0, -9.0, 6.0),
    _Entry(Part.SCALES, warps.SCALE, False, 0.0, 1.0, -12.0, 8.0),
    _Entry(Part.COMMON_MIXING, warps.MIXING, True, 0.0, 4.0, -20.0, 12.0),
    _Entry(Part.INPUT_MIXING, warps.MIXING, False, 0.0, 1.5, -15.0, 15.0),
    _Entry(Part.INPUT_WARPS, warps.INPUT_WARP, False, 0.0, 0.6, -7.0, 7.0),
    # Most inputs of simulators are positive quantities, which act more like their logarithms.
    _Entry(Part.INPUT_WARPS, warps.INPUT_WARP, True, 0.3, 0.7, -7.0, 7.0),
    _Entry(Part.OUTPUT_WARP, warps.OUTPUT_WARP, True, 0.0, 2.0, -12.0, 12.0),
    _Entry(Part.BOX_COX, warps.BOX_COX, True, 0.0, 1.5, -8.0, 8.0),
    _Entry(Part.RIDGE, warps.RIDGE, False, 0.0, 1.0, -30.0, 30.0),
    _Entry(Part.RIDGE, warps.RIDGE_SIZE, True, -0.5, 1.2, -8.0, 12.0),
    _Entry(Part.RIDGE | Part.COMMON_MIXING, warps.RIDGE, True, 0.0, 4.0, -20.0, 12.0),
    _Entry(Part.SECOND_RIDGE, warps.SECOND_RIDGE, False, 0.0, 1.0, -30.0, 30.0),
    _Entry(Part.SECOND_RIDGE | Part.COMMON_MIXING, warps.SECOND_RIDGE, True, 0.0, 4.0, -20.0, 12.0),
    _Entry(Part.AMPLITUDE, warps.AMPLITUDE, False, 0.0, 0.7, -8.0, 8.0, 1.5),
    _Entry(Part.NUGGET, warps.NUGGET, True, -5.0, 8.0, -36.0, 5.0),
]


class Space(NamedTuple):
    """The prior and bounds of a member's parameters."""

    prior: Prior
    lower: Array
    upper: Array
    table: Array  # The values of the parameters that stay fixed.

    def around(self, input_warps: Array) -> "Space":
        """The same space, centred on these warps of the inputs."""
        if not input_warps.any():
            return self
        prior = self.prior
        shift = np.where(
            prior.rows == warps.INPUT_WARP, np.append(input_warps, 0)[prior.columns], 0
        )
        moved = prior._replace(centre=prior.centre + shift)
        return Space(moved, self.lower + shift, self.upper + shift, self.table)


@functools.lru_cache(maxsize=1024)
def space_of(parts: Part, d: int) -> Space:
    """The search space for d inputs. It is shared between fits, and must not be changed."""
    free = [
        (row, column, centre, min(spread, total_spread / d), lower, upper)
        for part, row, is_shared, centre, spread, lower, upper, total_spread in _PRIORS
        if part in parts
        for column in ([d] if is_shared else range(d))
    ]
    rows, columns, centre, spread, lower, upper = np.array(free).T.copy()
    table = np.zeros((warps.ROWS, d + 1))
    table[[warps.MIXING, warps.RIDGE, warps.SECOND_RIDGE], d] = warps.PRODUCT_LOGIT
    table[warps.NUGGET, d] = -math.inf
    prior = Prior(rows.astype(np.intp), columns.astype(np.intp), centre, spread)
    return Space(prior, lower, upper, table)


@functools.lru_cache(maxsize=1024)
def flexible_parameter_count(parts: Part, d: int) -> int:
    """The number of warp, ridge and amplitude parameters. Like a trend's, each can fit a run."""
    rows = space_of(parts & ~(Part.COMMON_MIXING | Part.INPUT_MIXING | Part.NUGGET), d).prior.rows
    return int(np.count_nonzero(rows != warps.SCALE))


def uniformizing_warps(x: Array) -> Array:
    """For inputs in [0, 1], the warps that make their values uniform; 0 if they nearly are.

    An input that was sampled on a log scale is likely to act through its logarithm.
    """
    input_warps, growths = np.zeros(x.shape[1]), np.expm1(_CANDIDATE_WARPS)
    for k in np.flatnonzero(abs(np.median(x, axis=0) - 0.5) > 0.3):
        values = np.unique(x[:, k])[1:-1, None]
        log_slopes = (np.log(growths / _CANDIDATE_WARPS) - np.log1p(growths * values)).sum(axis=0)
        if log_slopes.max() > _CLEARLY_UNEVEN:
            input_warps[k] = _CANDIDATE_WARPS[log_slopes.argmax()]
    return input_warps


def feature_count(parts: Part, d: int) -> int:
    return d + (Part.RIDGE in parts) + (Part.SECOND_RIDGE in parts)


def trend_terms(parts: Part, x: Array) -> Array:
    """The terms of the trend at points (m, d), besides the intercept."""
    if Part.QUADRATIC in parts:
        return quadratic_terms(x)
    if Part.SQUARES in parts:
        return np.hstack([x, x * x])
    return x if Part.LINEAR in parts else x[:, :0]
