"""Finding wrong runs, such as a typing error or a solver that failed without saying so.

A run is wrong if the other runs predict something far from it, and its neighbours show no sign of
a peak or a jump. A quick search with one member names suspects. The whole average, fitted
without them, then judges each.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto.member import LEAST_SD, Member, Moments
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.vecchia import VecchiaGP

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

_FEWEST_RUNS, _MOST_SHARE, _MOST_SUSPECTS = 10, 0.1, 100
ROUNDS = 3  # Of looking for wrong runs, since a gross one hides others.
_QUICK_NEIGHBOURS, _SAMPLED_NEIGHBOURS, _SAMPLED_OTHERS = 30, 10, 1000
_SUSPECT = 3.0  # A left-out error of this many sds is worth a fit without the run.
# True errors follow Student's t with 4 degrees of freedom, whose density falls as z^-5, and a wrong
# output may lie anywhere. So a run is wrong if z^5 exceeds this, times the outputs' range, over sd.
_ODDS = 1000.0
_LARGE_SD, _LEAST_ERROR = 0.1, 0.02  # Both are shares of the outputs' range.
# An error must be this many times as large if it points the way of the outputs' long tail, or away
# from a prediction that is already beyond this share of the outputs.
_OUTWARDS, _LONG_TAIL_SKEWNESS, _EXTREME_RANK = 1.8, 1.0, 0.8
# A neighbour shows a peak if its own error is this share of the suspect's, and this many sds.
_NEIGHBOURS, _FLANK_SHARE, _FLANK_SDS = 2, 0.15, 3.5
# So does another suspect with this share of its error, if it is so near by chance only this often.
_LEAST_SHARE, _CHANCE = 0.02, 0.01
# A neighbour shows a jump if its output is within this share of that error of the suspect's.
_NEIGHBOURS_AT_JUMP, _ALIKE_SHARE = 4, 0.05
# An output is far off if it is this many times as far from the median as any of the rest. The rest
# must be within a smaller multiple of their typical distance, which the tail of a peak is not.
_FAR_OFF, _MOST_SPREAD = 1e8, 1e3
_ROUNDING = 1e-12


def are_far_off(y: Array) -> Mask:
    """Which outputs are so far off, as a fill value of 1e36 is, that a fit would lose the rest."""
    distances = abs(y - (median := np.median(y)))
    typical = np.median(distances)
    is_far = distances / _MOST_SPREAD > typical
    if (
        len(y) >= _FEWEST_RUNS
        and 0 < is_far.mean() <= _MOST_SHARE
        and typical > _ROUNDING * abs(median)
        and distances[is_far].min() / _FAR_OFF > distances[~is_far].max()
    ):
        return np.asarray(is_far)
    return np.zeros(len(y), bool)


def find_suspects(runs: Runs, plain: Member, refit: Callable[[Runs], Member]) -> Mask:
    """The rows that seem wrong to a plain member, and to what `refit` makes of the other runs."""
    n = len(runs.y)
    is_out, most = np.zeros(n, bool), min(math.ceil(_MOST_SHARE * n) + 1, _MOST_SUSPECTS)
    for _ in range(ROUNDS if n >= _FEWEST_RUNS else 0):
        kept, worst = np.flatnonzero(~is_out), _worst_rows(plain, most - is_out.sum())
        # An output that is nearly always the same must still vary, or nothing can be predicted.
        while worst and np.ptp(np.delete(runs.y[kept], worst)) < LEAST_SD:
            worst = worst[: len(worst) // 2]
        if not worst:
            break
        is_out[kept[worst]] = True
        rest, low, span = runs.take(~is_out).rescaled()
        plain, y = refit(rest), (runs.y[is_out] - low) / span
        predicted = plain.predict(runs.x[is_out], with_sd=True)
        if not _are_unlikely(y, predicted).any():
            return np.zeros(n, bool)
    if not is_out.any():
        return is_out
    errors, sds, is_wrong = np.empty(n), np.empty(n), np.zeros(n, bool)
    errors[~is_out], sds[~is_out] = plain.errors, np.sqrt(plain.error_variances)
    errors[is_out], sds[is_out] = y - predicted.mean, _sd(predicted)
    is_wrong[is_out] = _are_unlikely(y, predicted)
    rows, features = np.flatnonzero(is_wrong), plain.features(runs.x)
    is_wrong[rows] = ~(
        _are_at_peak_or_jump(rows, features, runs.y / span, errors, sds)
        | _err_together(rows, features, errors)
        # A fit without a narrow peak does not know along which inputs it is narrow.
        | _err_together(rows, runs.x, errors)
    )
    return is_wrong


def sample_with_suspects(runs: Runs, rng: np.random.Generator) -> Rows:
    """Of very many rows: those that seem wrong, their neighbours and some others; or else none.

    Each half of the rows is predicted from the other half.
    """
    n, predicted = len(runs.y), Moments(*np.zeros((4, len(runs.y))))
    order = rng.permutation(n)
    for rows, others in itertools.permutations(np.array_split(order, 2)):
        model = VecchiaGP(_QUICK_NEIGHBOURS, random_state=rng).fit(runs.x[others], runs.y[others])
        predicted.mean[rows], sd = model.predict(runs.x[rows], True, include_noise=True)
        predicted.variance[rows] = sd**2
    suspects = np.flatnonzero(_are_unlikely(runs.y, predicted))
    if not len(suspects):
        return suspects
    suspects = suspects[np.argsort(-abs(runs.y - predicted.mean)[suspects])[:_MOST_SUSPECTS]]
    near = [
        KDTree(places).query(places[suspects], _SAMPLED_NEIGHBOURS)[1]
        for places in (runs.x * model.relevance_, runs.x)
    ]
    return np.unique(np.concatenate([suspects, np.ravel(near), order[:_SAMPLED_OTHERS]]))


def are_wrong(y: Array, predicted: Moments, others: Array) -> Mask:
    """For outputs, and their predictions from other runs whose outputs span [0, 1]."""
    errors = y - predicted.mean
    ranks = np.searchsorted(np.sort(others), predicted.mean) / len(others)
    skewness = np.mean((others - others.mean()) ** 3) / others.std() ** 3
    is_outwards = np.where(errors > 0, ranks, 1 - ranks) > _EXTREME_RANK
    is_outwards |= np.sign(errors) * skewness > _LONG_TAIL_SKEWNESS
    is_wrong = _are_unlikely(y, predicted, np.where(is_outwards, _OUTWARDS, 1))
    # Where most outputs tie, the sds reflect those, and say little about the rest.
    is_mostly_tied = np.mean(others == np.median(others)) > 0.5
    return np.asarray(is_wrong & (abs(errors) > 1)) if is_mostly_tied else is_wrong


def _are_unlikely(y: Array, predicted: Moments, allowance: Array | float = 1.0) -> Mask:
    sd = _sd(predicted)
    least_z = allowance * (_ODDS / np.minimum(sd, _LARGE_SD)) ** 0.2
    return np.asarray(abs(y - predicted.mean) > np.maximum(least_z * sd, _LEAST_ERROR))


def _sd(predicted: Moments) -> Array:
    return np.asarray(np.sqrt(predicted.variance + predicted.nugget) + LEAST_SD)


def _worst_rows(member: Member, most: int) -> list[int]:
    """Delete the worst row in turn, at fixed parameters, so that one does not hide another."""
    kriging = member.kriging
    root, weights = kriging.precision_root(), kriging.weights.copy()
    precisions, freedom = np.einsum("ij,ij->i", root, root), len(weights) - 1
    squares, count = kriging.variance * freedom, 0
    rows: list[int] = []
    updates = np.zeros((most, len(weights)))
    worst_two = np.argsort(-(weights**2) / precisions)[:2].tolist()
    for step in range(most):
        drops = weights**2 / np.maximum(precisions, 1e-300)
        drops[rows] = 0
        row = int(drops.argmax())
        rows.append(row)
        squares, freedom = squares - drops[row], freedom - 1
        if drops[row] * freedom > _SUSPECT**2 * squares:
            count = step + 1
        if squares <= 0 or step > count + 1:
            break
        column = root @ root[row] - updates[:step, row] @ updates[:step]
        updates[step] = column / math.sqrt(precisions[row])
        weights -= column * weights[row] / precisions[row]
        precisions -= updates[step] ** 2
    # A wrong run and its neighbour miss each other alike, and the neighbour may have gone first.
    return list(dict.fromkeys([*rows[:count], *worst_two]))[:most] if count else []


def _are_at_peak_or_jump(rows: Rows, places: Array, y: Array, errors: Array, sds: Array) -> Mask:
    """For each of these rows, whether a near run is missed likewise, or has a like output."""
    near = _nearest(rows, places, _NEIGHBOURS_AT_JUMP)
    is_alike = abs(y[near] - y[rows, None]) < _ALIKE_SHARE * abs(errors[rows, None])
    near = near[:, :_NEIGHBOURS]
    shares = errors[near] / errors[rows, None]
    is_flank = (shares > _FLANK_SHARE) & (abs(errors[near]) > _FLANK_SDS * sds[near])
    return np.asarray(is_flank.any(axis=1) | is_alike.any(axis=1))


def _err_together(rows: Rows, places: Array, errors: Array) -> Mask:
    """For each of these rows, whether another that errs the same way is too near for chance."""
    count = max(_NEIGHBOURS, int(_CHANCE * len(errors) / max(len(rows), 1)))
    near = _nearest(rows, places, count)
    is_alike = errors[near] / errors[rows, None] > _LEAST_SHARE
    return np.asarray((np.isin(near, rows) & is_alike).any(axis=1))


def _nearest(rows: Rows, places: Array, count: int) -> Rows:
    distances = cdist(places[rows], places)
    distances[np.arange(len(rows)), rows] = math.inf
    return np.argsort(distances, axis=1, kind="stable")[:, :count]
