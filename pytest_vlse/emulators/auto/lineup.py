"""The kinds of member that are tried, in order, and whether they are given a nugget."""

import math

from scipy.special import expit

from pytest_vlse.emulators.auto.correlation import CAUCHY, GAUSSIAN, MATERN_32, MATERN_52
from pytest_vlse.emulators.auto.search import Search
from pytest_vlse.emulators.auto.specs import MemberSpec, Part

_MIXED = Part.SCALES | Part.COMMON_MIXING
_WARPS = Part.INPUT_WARPS | Part.OUTPUT_WARP
_BOX_COX = Part.OUTPUT_WARP | Part.BOX_COX
_WARPED = Part.SCALES | _WARPS | _BOX_COX
_TWO_RIDGES = Part.RIDGE | Part.SECOND_RIDGE

# The first two members, which also look for wrong runs.
PLAIN = MemberSpec(MATERN_52, Part.SCALES | Part.NUGGET, has_random_start=True)
WARPED = MemberSpec(MATERN_52, _WARPED | Part.NUGGET)
# Fitted without a nugget, so that neither a rough nor a wavy function is mistaken for a noisy one.
_ROUGH = MemberSpec(MATERN_32, _MIXED | Part.INPUT_MIXING)
_GAUSSIAN, _GAUSSIAN_WARPED = MemberSpec(GAUSSIAN, Part.SCALES), MemberSpec(GAUSSIAN, _WARPED)
_GENERAL = (
    MemberSpec(MATERN_52, _WARPED | _TWO_RIDGES, takes_mean=True),
    MemberSpec(MATERN_32, _WARPED | _TWO_RIDGES, takes_mean=True),
    MemberSpec(MATERN_52, _WARPED | Part.RIDGE | Part.AMPLITUDE, takes_mean=True),
    MemberSpec(MATERN_32, _MIXED | _WARPS),
    MemberSpec(MATERN_52, _MIXED | _WARPED | Part.LINEAR),
    MemberSpec(CAUCHY, _MIXED | _WARPS | Part.RIDGE),
)
_WITH_SQUARES = MemberSpec(GAUSSIAN, _MIXED | Part.SQUARES)
# These win only on very smooth functions, which few real simulators are.
_SMOOTH = (
    MemberSpec(GAUSSIAN, Part.SCALES | Part.QUADRATIC),
    MemberSpec(GAUSSIAN, Part.SQUARES | Part.RIDGE, has_random_start=True),
    MemberSpec(GAUSSIAN, Part.SCALES | Part.SQUARES | _BOX_COX),
    MemberSpec(GAUSSIAN, Part.COMMON_MIXING),
    MemberSpec(GAUSSIAN, Part.QUADRATIC | _BOX_COX),
    MemberSpec(GAUSSIAN, _MIXED | Part.INPUT_WARPS),
    MemberSpec(GAUSSIAN, _MIXED | Part.INPUT_MIXING | _WARPED),
    MemberSpec(GAUSSIAN, _MIXED | _WARPS | Part.RIDGE),
    MemberSpec(CAUCHY, _WARPED | _TWO_RIDGES),
)
# Each is a fall in deviance when members are allowed a nugget.
_GAIN_TO_ALLOW_NUGGETS = 2.0
_GAIN_AT_EVEN_ODDS = 8.0  # Here, half of a nugget counts as noise and half as unresolved detail.
_CLEAR_GAIN = 15.0
# Smoothness shows as this fall in deviance from a Matérn to a Gaussian correlation, or as errors
# under this share of the outputs' sd. With this few runs it need not show.
_SMOOTH_GAIN, _SMALL_ERROR, _FEW_RUNS = 8.0, 0.007, 30


def fit_members(search: Search) -> float:
    """Fit the members after the first two. Returns the share of a nugget that is noise."""
    matern = search.best().value
    exact, gaussian = math.inf, math.inf
    if not (has_repeats := search.runs.squares.any()):
        exact = min(search.value_without_nugget(estimate) for estimate in search.found)
        exact = min(exact, search.fit(_ROUGH))
    if exact - matern < _CLEAR_GAIN:
        gaussian = min(search.fit(_GAUSSIAN), search.fit(_GAUSSIAN_WARPED))
    gain = min(exact, gaussian) - matern

    def fit(spec: MemberSpec) -> float:
        return search.fit(spec.with_nugget() if gain > _GAIN_TO_ALLOW_NUGGETS else spec)

    if gain > _GAIN_TO_ALLOW_NUGGETS:
        gaussian = fit(_GAUSSIAN_WARPED)
    for spec in (*_GENERAL, _WITH_SQUARES):
        fit(spec)
    if gaussian < matern - _SMOOTH_GAIN or _may_be_smooth(search):
        for spec in _SMOOTH:
            fit(spec)
    if has_repeats:
        return 1.0
    if gain > _GAIN_TO_ALLOW_NUGGETS:
        # What looked like noise may be something that a later member explains.
        best = search.best()
        gain = min(gain, search.value_without_nugget(best) - best.value)
    return float(expit((gain - _GAIN_AT_EVEN_ODDS) / 2)) if gain > _GAIN_TO_ALLOW_NUGGETS else 0.0


def _may_be_smooth(search: Search) -> bool:
    likeliest, y = min(search.found, key=lambda estimate: estimate.deviance), search.runs.y
    # The geometric mean of the sds with which each run is predicted from those before it.
    typical_error = math.exp(likeliest.deviance / 2)
    return bool(
        len(y) <= _FEW_RUNS
        or Part.SQUARES in likeliest.spec.parts
        or typical_error < _SMALL_ERROR * y.std()
    )
