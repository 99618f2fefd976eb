"""Tables of runs, as people make them, with new points and what a run there would give."""

import itertools
from typing import NamedTuple

import numpy as np

import pytest_vlse as vlse

KINDS = ("Latin hypercube", "uniform", "noisy", "clustered", "grid", "one at a time")
NEW_POINTS = 1000
NOISE = 0.1  # of the function's sd
_GRID_LEVELS = {1: 12, 2: 6, 3: 4, 4: 3}
_STEPS = 6  # along each axis, beside the base run


class Table(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    x_new: np.ndarray
    y_new: np.ndarray


def table_of(function: vlse.Function, kind: str, replicate: int = 0) -> Table | None:
    """None where the design does not exist in so many inputs, or sees a constant."""
    d = function.d
    rng = np.random.default_rng([replicate, *function.name.encode(), *kind.encode()])
    if (kind == "grid" and d not in _GRID_LEVELS) or (kind == "one at a time" and d == 1):
        return None
    x = _design(kind, int(np.clip(10 * d, 30, 60)), d, rng)
    x_new = rng.uniform(x.min(axis=0), x.max(axis=0), (NEW_POINTS, d))
    if kind == "one at a time":
        x_new = np.where(rng.integers(d, size=(NEW_POINTS, 1)) == np.arange(d), x_new, x[0])
    y, y_new = (function(function.from_unit(points)) for points in (x, x_new))
    if kind == "noisy":
        sd = NOISE * y_new.std()
        y, y_new = rng.normal(y, sd), rng.normal(y_new, sd)
    return Table(x, y, x_new, y_new) if np.ptp(y) > 0 and np.ptp(y_new) > 0 else None


def _design(kind: str, n: int, d: int, rng: np.random.Generator) -> np.ndarray:
    match kind:
        case "uniform":
            return rng.random((n, d))
        case "clustered":  # A coarse search, then small steps around three of its points.
            search = vlse.designs.lhd(n // 2, d, rng)
            return np.vstack([search, rng.normal(search[rng.integers(3, size=n)], 0.01).clip(0, 1)])
        case "grid":
            return np.array(list(itertools.product(np.linspace(0, 1, _GRID_LEVELS[d]), repeat=d)))
        case "one at a time":
            base = rng.uniform(0.3, 0.7, d)
            steps = itertools.product(range(d), np.linspace(0, 1, _STEPS))
            return np.array([base, *(np.where(np.arange(d) == k, v, base) for k, v in steps)])
    return vlse.designs.lhd(n, d, rng)
