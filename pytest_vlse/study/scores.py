"""Scoring predictions against the truth. docs/scores.md gives the formulas."""

import math
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np
from scipy.special import erf

from pytest_vlse.arrays import Array
from pytest_vlse.study.predictions import Predictions


@dataclass(frozen=True)
class Scores:
    """What a case's `record`, `evaluate` and `evaluate_design` return.

    A score that does not apply is None: `ecp` without uncertainty, or `nse` where the test
    outputs are constant. `metrics` holds your own numbers.
    """

    rmspe: float | None = None
    nse: float | None = None
    ecp: float | None = None
    ril: float | None = None
    e_rmse: float | None = None
    e_max: float | None = None
    crps: float | None = None
    interval_score: float | None = None
    fit_seconds: float | None = None
    predict_seconds: float | None = None
    min_distance: float | None = None
    energy: float | None = None
    psi: float | None = None
    design_seconds: float | None = None
    metrics: dict[str, float] = field(default_factory=dict)


def score(
    predictions: Predictions, y: Array, training_mean: float, level: float
) -> dict[str, float]:
    """Every score that applies to these predictions of the test outputs `y`."""
    with np.errstate(all="ignore"):
        scores = _accuracy(predictions.mean, y, training_mean)
        if predictions.sd is not None:
            half_width = NormalDist().inv_cdf((1 + level) / 2) * predictions.sd
            bounds = np.array([predictions.mean - half_width, predictions.mean + half_width])
            scores |= _intervals(bounds, predictions.mean, y, level)
            scores["crps"] = _normal_crps(y - predictions.mean, predictions.sd)
        elif predictions.draws is not None:
            ordered = np.sort(predictions.draws.T, axis=1)
            bounds = np.array([_quantile(ordered, (1 + side * level) / 2) for side in (-1, 1)])
            scores |= _intervals(bounds, predictions.mean, y, level)
            scores["crps"] = _sample_crps(ordered - y[:, None])
        elif predictions.bounds is not None:
            scores |= _intervals(predictions.bounds, predictions.mean, y, level)
    # Only overflow leaves a NaN, and only in scores for which that means infinitely bad.
    return {name: math.inf if math.isnan(v) else float(v) for name, v in scores.items()}


def _root_mean_square(values: Array) -> np.float64:
    largest = np.abs(values).max()  # Dividing by it keeps the squares in range.
    scalable = 0 < largest < math.inf
    return np.float64(largest * np.sqrt(np.mean((values / largest) ** 2)) if scalable else largest)


def _accuracy(mean: Array, y: Array, training_mean: float) -> dict[str, float]:
    rmspe = _root_mean_square(y - mean)
    scores: dict[str, float] = {"rmspe": rmspe}
    if np.ptp(y) > 0:
        scores["nse"] = 1 - (rmspe / _root_mean_square(y - y.mean())) ** 2
    if (naive_errors := y - training_mean).any():
        scores["e_rmse"] = rmspe / _root_mean_square(naive_errors)
        scores["e_max"] = np.abs(y - mean).max() / np.abs(naive_errors).max()
    return scores


def _intervals(bounds: Array, mean: Array, y: Array, level: float) -> dict[str, float]:
    lower, upper = bounds
    width = upper - lower
    miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
    return {
        "ecp": np.mean(miss == 0),
        "ril": np.mean(np.where(width == 0, 0, width / np.abs(mean))),
        "interval_score": np.mean(width + 2 / (1 - level) * miss),
    }


def _quantile(ordered: Array, share: float) -> Array:
    """NumPy's default quantile of each row, for rows that are already sorted."""
    fraction, whole = math.modf(share * (ordered.shape[1] - 1))
    below, above = ordered[:, int(whole)], ordered[:, min(int(whole) + 1, ordered.shape[1] - 1)]
    return below + fraction * (above - below)


def _normal_crps(errors: Array, sd: Array) -> float:
    z = np.where(sd > 0, errors / sd, np.copysign(np.inf, errors))
    spread = math.sqrt(2 / math.pi) * np.exp(-z * z / 2) - 1 / math.sqrt(math.pi)
    return float(np.mean(errors * erf(z / math.sqrt(2)) + sd * spread))


def _sample_crps(ordered_errors: Array) -> float:
    """E|X - y| - E|X - X'| / 2 under the draws' empirical distribution, in O(draws) per point."""
    count = ordered_errors.shape[1]
    weights = (2 * np.arange(1, count + 1) - count - 1) / count**2
    return float(np.abs(ordered_errors).mean() - (ordered_errors @ weights).mean())
