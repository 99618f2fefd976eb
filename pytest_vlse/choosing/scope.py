"""The new points that a cross-validation speaks for."""

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.arrays import Array
from pytest_vlse.choosing.folds import Folds
from pytest_vlse.choosing.layout import across_cube, distances

_ROUNDING = 1e-6  # of an input's range; a spreadsheet may have dropped some digits
_FAR = 2  # times as far from the runs as any held-out run was from its training set
_PROBES = 512
_LEAST_PROBES = 20


class Scope:
    """Points are in the table's units, with the columns in the table's order."""

    def __init__(self, folds: Folds) -> None:
        self._folds, self._layout = folds, folds.layout
        farthest = np.zeros(len(self._layout.groupings))
        for grouping, held, tested in folds.folds[: folds.per_repeat]:
            gaps = distances(folds.unit[tested], np.delete(folds.unit, held, axis=0))
            farthest[grouping] = max(farthest[grouping], gaps.max())
        self._reach = _FAR * float(np.linalg.norm(farthest))

    def doubts(self, x: Array) -> dict[str, NDArray[np.bool_]]:
        """For each way in which a point can be an extrapolation, the points that are."""
        folds, layout = self._folds, self._layout
        with np.errstate(over="ignore"):
            unit = folds.to_unit(x[:, folds.columns]).clip(-1, 2)
        is_outside = (unit < -_ROUNDING) | (unit > 1 + _ROUNDING)
        is_outside |= (folds.lower == folds.upper) & ~np.isclose(
            x[:, folds.columns], folds.lower, atol=0
        )
        found = {}
        for k in np.argsort(folds.columns):
            name = folds.inputs[k]
            found[f"outside the range of {name}"] = is_outside[:, k]
            if k in layout.stepped:
                off = np.abs(unit[:, [k]] - np.unique(folds.unit[:, k])).min(axis=1) > _ROUNDING
                found[f"between the levels of {name}"] = off & ~is_outside[:, k]
        if layout.base is not None:
            moved = np.abs(unit - layout.base) > _ROUNDING
            found["changing several inputs at once"] = moved.sum(axis=1) > 1
        is_far = distances(unit, folds.unit) > self._reach
        found["far from every run"] = is_far & ~np.any(list(found.values()), axis=0)
        return {doubt: points for doubt, points in found.items() if points.any()}

    def is_extrapolation(self, x: Array) -> NDArray[np.bool_]:
        return np.asarray(np.any([np.zeros(len(x), bool), *self.doubts(x).values()], axis=0))

    def probes(self) -> Array | None:
        """Points spread over the scope; None if it is too thin to be hit."""
        folds, layout = self._folds, self._layout
        discrete = [k for k in range(folds.d) if folds.levels[k] or k in layout.stepped]
        unit = across_cube(folds.unit, discrete, _PROBES)
        if layout.arrangement != "clustered":
            # An input that was sampled on a log scale, say, will be asked for on one.
            for k in set(range(folds.d)).difference(discrete):
                unit[:, k] = np.quantile(np.unique(folds.unit[:, k]), unit[:, k])
        if layout.base is not None:
            axis = np.arange(_PROBES)[:, None] % folds.d
            unit = np.where(axis == np.arange(folds.d), unit, layout.base)
        x = (folds.lower * (1 - unit) + folds.upper * unit)[:, np.argsort(folds.columns)]
        x = x[~self.is_extrapolation(x)]
        return x if len(x) >= _LEAST_PROBES else None
