"""Many outputs at once: a few treatments of them, averaged by their leave-one-out errors."""

from functools import partial

import numpy as np
from scipy.special import ndtri

from pytest_vlse.core.arrays import Array, mean_and_sd
from pytest_vlse.emulators.auto.alignment import best_alignment
from pytest_vlse.emulators.auto.describe import share_lines
from pytest_vlse.emulators.auto.intervals import Floor
from pytest_vlse.emulators.auto.outliers import are_far_off
from pytest_vlse.emulators.auto.treatments import (
    FitOne,
    KeyPoints,
    OnOtherOutputs,
    Reduced,
    Separate,
)
from pytest_vlse.emulators.principal_components import PrincipalComponents

_MOST_SEPARATE = 64  # More outputs than this are always reduced to a few scores.
# Fewer are a curve if they are this many, and neighbours are this correlated and alike in sd.
_LEAST_POINTS, _LEAST_CORRELATION, _MOST_SD_RATIO = 10, 0.9, 1.5
_EXTRA_KEY_POINTS = 4
_WEIGHT_POWER = 3  # A weight is the mean absolute leave-one-out error to minus this power.
_NEAR_ZERO = 0.01  # Of the largest output.


class Joint:
    """A model of outputs (n, k).

    Attributes
    ----------
    units : shape (k,)
        The sd of each output; for a curve, one size for all its points.
    weights : dict of arrays of shape (k,)
        The weight of each treatment in each output.
    """

    def __init__(self, fit_one: FitOne, x: Array, y: Array) -> None:
        self._is_far_off = are_far_off(abs(y - np.median(y, axis=0)).max(axis=1))
        usual = y[~self._is_far_off]
        self._varies = usual.min(axis=0) < usual.max(axis=0)
        self._constants = usual[0].copy()
        sds = _sds(usual[:, self._varies])
        self.units = np.ones(y.shape[1])
        self.units[self._varies] = sds
        self.is_curve = _is_curve(usual[:, self._varies] / sds, sds)
        if self.is_curve:
            self.units[:] = sds.max()
        self.outliers = np.flatnonzero(self._is_far_off)
        self.weights: dict[str, Array] = {}
        self.models = 1
        self.left_out_errors = np.zeros(y.shape)
        if self._varies.any():
            self._fit_one = fit_one
            self._fit(x, y[:, self._varies])
            del self._fit_one  # It cannot be pickled.

    def predict(self, x: Array) -> Array:
        return self._all_outputs(self._mean(x), self._constants)

    def sd(self, x: Array, include_noise: bool | None) -> Array:
        return self._all_outputs(self._sd(x, include_noise), 0.0)

    def noise_sd(self, x: Array) -> Array:
        if not self.weights:
            return np.zeros((len(x), len(self.units)))
        if self._separate:
            return self._all_outputs(self._separate.noise_sd(x), 0.0)
        variance = self._reduced["components"].noise_variance(x) + self._dropped_noise
        return self._all_outputs(self._scale * np.sqrt(variance), 0.0)

    def interval(self, x: Array, level: float, include_noise: bool | None) -> tuple[Array, Array]:
        """Where an output has its own model, the interval has the shape of that model's."""
        mean, sd = self._mean(x), self._sd(x, include_noise)
        if self.weights and self._separate:
            models = self._separate.models
            own = np.stack([each.predict_interval(x, level, include_noise) for each in models], -1)
            stretch = sd / np.maximum(self._separate.sd(x, include_noise), 1e-300)
            bounds = mean + stretch * (own - self._separate.mean(x))
            bounds = bounds.clip(np.minimum(self._floor, own[0]), np.maximum(self._ceiling, own[1]))
        else:
            half_width = ndtri(0.5 + level / 2) * sd
            bounds = np.array([mean - half_width, mean + half_width])
            if self.weights:
                bounds = bounds.clip(self._floor, self._ceiling)
        lower, upper = (self._all_outputs(each, self._constants) for each in bounds)
        return lower, upper

    def summary(self, importances: dict[str, float]) -> str:
        """What the outputs were taken for, the weights, and which inputs matter."""
        lines = [
            f"{len(self.units)} outputs, fitted {'as a curve' if self.is_curve else 'together'}"
        ]
        if len(self.outliers):
            lines.append(f"Rows with wrong values, counted from 0: {self.outliers.tolist()}")
        weights = {name: float(values.mean()) for name, values in self.weights.items()}
        for title, shares in [
            ("Inputs, by their share of effect:", importances),
            ("Treatments, by mean weight:", weights),
        ]:
            lines += [title, *share_lines(list(shares.values()), list(shares))]
        return "\n".join(lines)

    def _fit(self, x: Array, given: Array) -> None:
        self._scale = self.units[self._varies]
        self._separate: Separate | None = None
        self._reduced: dict[str, Reduced] = {}
        self._on_others: dict[str, OnOtherOutputs] = {}
        kept = np.flatnonzero(~self._is_far_off) if self.is_curve else np.arange(len(x))
        y = given[kept]
        is_outlier = self._fit_points(x[kept], y)
        # One odd point of a curve may be a real feature. A wrong run is wrong at most points.
        is_wrong = is_outlier.mean(axis=1) > 0.5 if self.is_curve else is_outlier.any(axis=1)
        self.outliers = np.union1d(self.outliers, kept[is_wrong])
        if self.is_curve and is_wrong.any():
            kept, y = kept[~is_wrong], y[~is_wrong]
            self._fit_points(x[kept], y)
        elif self._separate and is_wrong.any():
            y = np.where(is_outlier, self._separate.mean(x), y)
            # A wrong value must not affect the treatments' weights, or its output's unit.
            self._separate.left_out[is_outlier] = y[is_outlier]
            self._scale = self.units[self._varies] = _sds(y)
        self._centre = (y / self._scale).mean(axis=0)
        self._set_support(y)
        if y.shape[1] > 1:
            self._fit_reduced(x[kept], y / self._scale)
        if y.shape[1] > 1 and not self.is_curve:
            self._fit_on_other_outputs(x, y / self._scale - self._centre)
        left_out = self._weigh(y / self._scale)
        errors = given - self._mean(x) if len(kept) < len(x) else np.empty(given.shape)
        errors[kept] = given[kept] - self._scale * left_out
        self.left_out_errors = self._all_outputs(errors, 0.0)

    def _fit_points(self, x: Array, y: Array) -> Array:
        """Fit every output, or the key points of many. Returns which of those values are wrong."""
        if y.shape[1] <= _MOST_SEPARATE:
            self._separate = Separate(self._fit_one, x, y)
            return np.asarray(self._separate.is_outlier)
        y = y / self._scale
        components = PrincipalComponents(y)
        count = min(components.scores.shape[1] + _EXTRA_KEY_POINTS, 2 * len(y) // 3)
        points = KeyPoints(y, count)
        scores = Separate(self._fit_one, x, points.scores)
        noise = _dropped_variances(components)[1]
        self._reduced["key points"] = Reduced(
            scores, points.outputs, partial(_same, points.dropped_variance), noise
        )
        return np.asarray(scores.is_outlier)

    def _fit_reduced(self, x: Array, y: Array) -> None:
        components = PrincipalComponents(y)
        dropped, noise = _dropped_variances(components)
        self._dropped_noise = components.dropped_noise_variance
        if components.scores.size:
            scores = Separate(self._fit_one, x, components.scores)
            self._reduced["components"] = Reduced(
                scores, components.outputs, partial(_same, dropped), noise
            )
        if self.is_curve and (alignment := best_alignment(y)):
            scores = Separate(self._fit_one, x, alignment.scores)
            self._reduced["aligned curves"] = Reduced(
                scores, alignment.outputs, alignment.dropped_variance, noise
            )

    def _fit_on_other_outputs(self, x: Array, y: Array) -> None:
        assert self._separate is not None
        left_out = self._separate.left_out / self._scale - self._centre
        # An input is important if predictions change when it takes the value of another run.
        shuffled, d = np.random.default_rng(0).permutation(x), x.shape[1]
        moved = [self._separate.mean(np.where(np.arange(d) == i, shuffled, x)) for i in range(d)]
        changes = (np.array(moved) - self._separate.mean(x)) / self._scale
        for name, importances in [
            ("components of the other outputs", None),
            ("the most similar outputs", np.mean(changes**2, axis=1)),
        ]:
            self._on_others[name] = OnOtherOutputs(self._fit_one, x, y, left_out, importances)

    def _weigh(self, y: Array) -> Array:
        """Set the weights. Returns the weighted leave-one-out predictions."""
        left_out = {"each alone": self._separate.left_out / self._scale} if self._separate else {}
        left_out |= {name: each.left_out for name, each in self._reduced.items()}
        left_out |= {name: each.left_out + self._centre for name, each in self._on_others.items()}
        predictions = np.array(list(left_out.values()))
        errors = np.mean(abs(predictions - y), axis=1) + 1e-15
        weights = (errors.min(axis=0) / errors) ** _WEIGHT_POWER
        weights /= weights.sum(axis=0)
        self.weights = dict(zip(left_out, weights, strict=True))
        fitted = [self._separate, *self._reduced.values(), *self._on_others.values()]
        self.models = sum(len(each.models) for each in fitted if each)
        return np.asarray((weights[:, None] * predictions).sum(axis=0))

    def _set_support(self, y: Array) -> None:
        if self._separate:
            self._floor = np.array([Floor.of(column, is_grid=False).value for column in y.T])
            self._ceiling = -np.array([Floor.of(-column, is_grid=False).value for column in y.T])
            return
        # A curve that comes near zero, and never crosses it, is taken to keep its sign.
        nears_zero = abs(y).min() <= _NEAR_ZERO * abs(y).max()
        self._floor = np.full(y.shape[1], 0 if nears_zero and y.min() >= 0 else -np.inf)
        self._ceiling = np.full(y.shape[1], 0 if nears_zero and y.max() <= 0 else np.inf)

    def _mean(self, x: Array) -> Array:
        if not self.weights:
            return np.zeros((len(x), 0))
        means = {name: each.mean(x) for name, each in self._reduced.items()}
        floor, ceiling = self._floor, self._ceiling
        if self._separate:
            alone = self._separate.mean(x)
            floor, ceiling = np.minimum(floor, alone), np.maximum(ceiling, alone)
            means["each alone"] = first = alone / self._scale
            for name, each in self._on_others.items():
                means[name] = each.mean(x, first - self._centre) + self._centre
        return self._weighted(means).clip(floor, ceiling)

    def _sd(self, x: Array, include_noise: bool | None) -> Array:
        if not self.weights:
            return np.zeros((len(x), 0))
        sds = {name: each.sd(x, include_noise) for name, each in self._reduced.items()}
        if self._separate:
            # A model on other outputs does not know their errors, so its own sd is too small.
            alone = self._separate.sd(x, include_noise) / self._scale
            sds |= dict.fromkeys(["each alone", *self._on_others], alone)
        return self._weighted(sds)

    def _weighted(self, values: dict[str, Array]) -> Array:
        return np.asarray(self._scale * sum(self.weights[name] * values[name] for name in values))

    def _all_outputs(self, values: Array, of_constants: Array | float) -> Array:
        result = np.full((len(values), len(self.units)), of_constants)
        result[:, self._varies] = values
        return result


def _sds(y: Array) -> Array:
    return np.array([mean_and_sd(column, ddof=1)[1] for column in y.T])


def _same(variance: Array, scores: Array) -> Array:
    """A dropped variance that does not depend on the scores."""
    return variance


def _is_curve(standardized: Array, sds: Array) -> bool:
    """Whether outputs look like the points of a curve, or are too many to be fitted one by one."""
    n, k = standardized.shape
    if not _LEAST_POINTS <= k <= _MOST_SEPARATE:
        return bool(k > _MOST_SEPARATE)
    centred = standardized - standardized.mean(axis=0)
    correlations = np.sum(centred[:, 1:] * centred[:, :-1], axis=0) / (n - 1)
    are_alike = np.median(abs(np.diff(np.log(sds)))) < np.log(_MOST_SD_RATIO)
    return bool(are_alike and np.median(correlations) > _LEAST_CORRELATION)


def _dropped_variances(components: PrincipalComponents) -> tuple[Array, Array]:
    """The variance at each output that the components leave, and how much of that is noise."""
    exact = np.zeros((1, components.scores.shape[1]))
    dropped = components.sd(exact)[0] ** 2
    return dropped, np.maximum(dropped - components.sd(exact, without_noise=True)[0] ** 2, 0)
