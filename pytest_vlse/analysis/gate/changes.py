"""How much worse each case became, on a scale that all functions and scores share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.analysis.gate.pairing import Pair
from pytest_vlse.analysis.srr import rank
from pytest_vlse.arrays import Array
from pytest_vlse.results.record import Record
from pytest_vlse.scores import SCORES, direction_of

_HUGE = 1e300


@dataclass(frozen=True)
class CellChange:
    """One method's gated score in one cell, before and after, by replicate."""

    pairs: list[Pair]
    before: Array
    after: Array
    log_ratios: Array  # positive is worse
    luck: Array  # the log of how far a case's baseline beat its cell's mean; 0 if it did not
    allowance: float  # log(1 + tolerance)
    srr_before: float
    srr_after: float


def cell_change(pairs: list[Pair], metric: str, default_tolerance: float) -> CellChange:
    policy = pairs[0].after.policy
    tolerance = default_tolerance if policy.tolerance is None else policy.tolerance
    values = np.array([[record.scores[metric] for record in pair] for pair in pairs]).T
    sizes = np.clip(_sizes(values, metric, [pair.before for pair in pairs]), -_HUGE, _HUGE)
    turned = metric in SCORES and SCORES[metric].as_loss
    higher = not turned and direction_of(metric, policy.directions) == "higher"
    sign = -1.0 if higher else 1.0
    if (sizes > 0).all():
        losses = sign * np.log(sizes)
        log_ratios = losses[1] - losses[0]
        luck = np.maximum(np.logaddexp.reduce(losses[0]) - np.log(len(pairs)) - losses[0], 0)
    else:  # Ratios mean nothing here, so a relative difference stands in.
        luck = np.zeros(len(pairs))
        typical = np.abs(sizes[0]).mean() or np.abs(sizes[1]).mean() or 1.0
        with np.errstate(over="ignore"):
            change = sign * (sizes[1] - sizes[0]) / typical
        log_ratios = np.sign(change) * np.log1p(np.minimum(np.abs(change), _HUGE))
    # The margin keeps stored values, which may be 1e-4 off, from counting at tolerance=0.
    allowance = max(float(np.log1p(tolerance)), 2e-4)
    tied: NDArray[np.bool_] = np.abs(log_ratios) <= allowance
    srr = rank(sign * np.array([sizes[0], np.where(tied, sizes[0], sizes[1])])).srr
    return CellChange(pairs, values[0], values[1], log_ratios, luck, allowance, *srr.tolist())


def _sizes(values: Array, metric: str, baseline: list[Record]) -> Array:
    """Scores as magnitudes whose ratios mean something."""
    if (row := SCORES.get(metric)) is None:
        return values
    if row.as_loss:
        values = row.as_loss(values, baseline[0].cell.settings.level)
    return np.maximum(values, [r.floor for r in baseline] if row.in_output_units else row.floor)
