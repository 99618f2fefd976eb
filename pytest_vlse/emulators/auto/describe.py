"""The members of a fit, and which inputs matter."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import qmc

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto import warps
from pytest_vlse.emulators.auto.correlation import FAMILY_NAMES
from pytest_vlse.emulators.auto.fitting import Fit
from pytest_vlse.emulators.auto.inputs import Encoding, with_marginals_of
from pytest_vlse.emulators.auto.member import Member
from pytest_vlse.emulators.auto.specs import Part

_LOG2_SAMPLE = 9
# A summary leaves out members and inputs with smaller shares, and weaker warps.
_LEAST_LISTED_SHARE, _LEAST_LISTED_WARP = 0.005, 0.5
_LEAST_LISTED_NUGGET = 1e-12
_LARGE_SD = 0.6
_WORDS = {
    Part.LINEAR: "linear trend",
    Part.SQUARES: "trend with squares",
    Part.QUADRATIC: "quadratic trend",
    Part.COMMON_MIXING: "tuned interactions",
    Part.RIDGE: "ridge",
    Part.SECOND_RIDGE: "second ridge",
    Part.AMPLITUDE: "varying amplitude",
    Part.INPUT_WARPS: "warped inputs",
    Part.OUTPUT_WARP: "warped output",
}


class Choice(NamedTuple):
    """A member of the average.

    A warp g stands for log(1 + (e^g - 1) v), with v scaled to [0, 1]. So 0 is no warp, a positive g
    stretches the low values as a logarithm does, and a negative g stretches the high ones.
    """

    weight: float
    description: str
    input_warps: Array
    output_warp: float
    output_power: float  # The warped output is raised to this, as by Box and Cox; 0 leaves the log.


def choices(fit: Fit, encoding: Encoding, d: int) -> list[Choice]:
    """The members of a fit to d inputs, by descending weight."""
    ensemble, share = fit.ensemble, fit.vecchia_share
    found = [
        _choice(member, float(weight * (1 - share)), encoding, d)
        for member, weight in zip(ensemble.members, ensemble.weights, strict=True)
    ]
    found.append(Choice(share, "VecchiaGP", np.zeros(d), 0.0, 1.0))
    found = [each._replace(weight=each.weight * (1 - fit.trees_share)) for each in found]
    found.append(Choice(fit.trees_share, "boosted trees", np.zeros(d), 0.0, 1.0))
    return sorted((each for each in found if each.weight), key=lambda each: -each.weight)


def _choice(member: Member, weight: float, encoding: Encoding, d: int) -> Choice:
    table, words = member.table, [FAMILY_NAMES[member.estimate.spec.family]]
    if Part.SCALES not in member.parts:
        words.append("one length scale")
    words += [word for part, word in _WORDS.items() if part in member.parts]
    if member.estimate.spec.takes_mean:
        words.append("posterior mean")
    if member.nuggets.mean() > _LEAST_LISTED_NUGGET:
        words.append("nugget")
    input_warps = np.zeros(d)
    g = table[warps.INPUT_WARP, :-1] + table[warps.INPUT_WARP, -1]
    input_warps[encoding.sources] = np.where(encoding.is_category, 0, g)
    a, b = table[[warps.OUTPUT_WARP, warps.BOX_COX], -1].tolist()
    return Choice(weight, ", ".join(words), input_warps, a, b / a if a else 1.0)


def importances(
    predict: Callable[[Array], Array], x: Array, is_category: NDArray[np.bool_] | None = None
) -> Array:
    """Sobol' total effects of the prediction, by Jansen's estimator, scaled to add to 1."""
    d = x.shape[1]
    sample = qmc.Sobol(2 * d, seed=0).random_base2(_LOG2_SAMPLE)
    points, others = (with_marginals_of(x, half, is_category) for half in np.hsplit(sample, 2))
    mean, effects = predict(points), np.zeros(d)
    for k in range(d):
        moved = np.where(np.arange(d) == k, others, points)
        effects[k] = np.mean((predict(moved) - mean) ** 2)
    return effects / effects.sum() if effects.any() else effects


def summarize(
    members: list[Choice],
    noise_sd: float,
    output_sd: float,
    typical_sd: float,
    shares_by_input: dict[str, float],
    outliers: NDArray[np.intp],
) -> str:
    """The noise, the inputs that matter, the members and the first member's warps.

    `typical_sd` is the root mean square of the predictions' sd, as a share of the output's.
    """
    names, shares = list(shares_by_input), list(shares_by_input.values())
    noise = f"sd {noise_sd:.3g}, which is {noise_sd / output_sd:.2g} of the output's"
    lines = [f"Noise: {noise if noise_sd else 'none found'}"]
    lines.append(f"Typical sd of a prediction: {typical_sd:.2g} of the output's")
    if typical_sd > _LARGE_SD:
        lines.append("The predictions are very uncertain: the runs are too few, or mostly noise.")
    if len(outliers):
        lines.append(f"Rows set aside as wrong, counted from 0: {', '.join(map(str, outliers))}")
    lines.append("Inputs, by their share of effect:")
    lines += share_lines(shares, names)
    lines.append("Members, by weight:")
    lines += share_lines([each.weight for each in members], [each.description for each in members])
    input_warps = zip(
        [*names, "the output"], [*members[0].input_warps, members[0].output_warp], strict=True
    )
    named = [
        f"  {'low' if g > 0 else 'high'} values of {name} ({g:+.1f})"
        for (name, g), share in zip(input_warps, [*shares, 1.0], strict=True)
        if abs(g) >= _LEAST_LISTED_WARP and share >= _LEAST_LISTED_SHARE
    ]
    return "\n".join([*lines, "The first member stretches:", *named] if named else lines)


def share_lines(shares: list[float], labels: list[str]) -> list[str]:
    rows = sorted(zip(shares, labels, strict=True), key=lambda row: -row[0])
    lines = [f"{share:6.0%}  {label}" for share, label in rows if share >= _LEAST_LISTED_SHARE]
    if rest := [share for share in shares if share < _LEAST_LISTED_SHARE]:
        lines.append(f"{sum(rest):6.0%}  {len(rest)} more")
    return lines
