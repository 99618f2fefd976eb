"""The `AutoGP` estimator."""

import functools
import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import MultiOutputMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from pytest_vlse.core.arrays import Array
from pytest_vlse.core.errors import InputError, first_few
from pytest_vlse.emulators.auto import sobol
from pytest_vlse.emulators.auto.describe import Choice, choices, importances, summarize
from pytest_vlse.emulators.auto.fitting import Fit
from pytest_vlse.emulators.auto.inputs import (
    Encoding,
    Levels,
    checked_levels,
    levels_of_frame,
    points_like,
)
from pytest_vlse.emulators.auto.intervals import Floor, quantile
from pytest_vlse.emulators.auto.joint import Joint
from pytest_vlse.emulators.auto.marginals import marginals
from pytest_vlse.emulators.auto.outliers import are_far_off
from pytest_vlse.emulators.auto.weights import distinct_share
from pytest_vlse.emulators.base import Emulator
from pytest_vlse.emulators.vecchia import VecchiaGP

_PROBES = 128  # The number of random points at which the members are compared.
_GRID_SHARE = 0.2  # Runs are on a grid if a smaller share of the inputs' values is distinct.
_LEAST_NOISE_SD = 1e-5  # Of the outputs' sd. A smaller nugget is rounding error.


class _Prediction(NamedTuple):
    """In the units of y, before the floor and the ceiling are applied."""

    mean: Array
    sd: Array
    skew: Array
    median: Array
    noise_sd: Array


class AutoGP(MultiOutputMixin, Emulator):  # type: ignore[misc]
    """A weighted average of Gaussian processes, with nothing to choose.

    Its members differ in smoothness, trend, interactions and warps of the inputs and the output.
    It finds out by itself whether the outputs are noisy, and whether some runs are wrong.

    It also fits a curve or several outputs, given as y of shape (n, k). Predictions, `noise_sd_`
    and `loo_errors_` then have a last axis of length k, and `members_` is empty.

    Parameters
    ----------
    random_state : int, Generator or None
        Where the searches start.

    Attributes
    ----------
    members_ : list of Choice
        The weight, description and warps of each member, by descending weight.
    noise_sd_ : float
        The root mean square of `noise_sd` across the inputs' ranges; 0 if no noise was found.
    outliers_ : array of int
        The rows that were set aside as wrong, counted from 0.
    loo_errors_ : array of shape (n,)
        Each output less its prediction from the runs at other inputs, enlarged to allow for the
        parameters having been fitted to all runs.
    importances_ : array of shape (d,)
        Each input's total effect on the prediction, as shares that add to 1. All are 0 if the
        prediction is constant.
    """

    most_runs = VecchiaGP.most_runs

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def warm_up(self) -> None:
        """Compile the kernels, or load them from the cache."""
        _warm_up()

    def fit(self, X: ArrayLike, y: ArrayLike, levels: Levels | None = None) -> Self:
        """Fit to inputs of shape (n, d) and outputs of shape (n,) or (n, k).

        `levels` gives each input's number of unordered categories, or None for a quantity. A
        categorical input holds a code for each category, such as 0, 1, 2. By default, only a
        DataFrame's unordered categorical columns are categories.
        """
        if isinstance(X, pd.DataFrame):
            declared = levels_of_frame(X)
            levels = declared if levels is None else levels
        self._joint: Joint | None = None
        if y is not None and np.asarray(y).ndim == 2:
            if np.asarray(y).shape[1] != 1:
                return self._fit_jointly(X, y, levels)
            y = np.asarray(y)[:, 0]
        x, outputs = self._checked_runs(X, y)
        self._levels, self._sites = checked_levels(levels, x), x.copy()
        self._fitted: Fit | None = None
        self.members_: list[Choice] = []
        self.outliers_ = np.zeros(0, np.intp)
        self._outputs, self._is_far_off = outputs.copy(), are_far_off(outputs)
        rows = np.flatnonzero(~self._is_far_off)
        self._fit_checked(*((x[rows], outputs[rows]) if self._is_far_off.any() else (x, outputs)))
        self.outliers_ = np.union1d(rows[self.outliers_], np.flatnonzero(self._is_far_off))
        kept = np.delete(outputs, self.outliers_)
        is_grid = (
            self._fitted is not None and distinct_share(self._fitted.ensemble.runs.x) < _GRID_SHARE
        )
        self._floor, self._ceiling = Floor.of(kept, is_grid), Floor.of(-kept, is_grid)
        return self

    def predict(
        self, X: ArrayLike, return_std: bool = False, include_noise: bool | None = None
    ) -> Any:
        """The prediction at each row of X and, with `return_std`, its sd too.

        By default the sd is for what the simulator will return, and leaves out only noise that
        repeated runs prove. With `include_noise=True` it is that of a new run, noise and all.
        `include_noise=False` declares that the runs are noisy: the sd is that of the mean.
        """
        if joint := getattr(self, "_joint", None):
            x = self._unscaled(X)
            return (
                (joint.predict(x), joint.sd(x, include_noise)) if return_std else joint.predict(x)
            )
        x = self._checked(X)
        mean, sd, *_ = self._prediction(x, return_std, include_noise)
        rows = np.flatnonzero((mean < self._floor.value) | (-mean < self._ceiling.value))
        if len(rows):
            mean[rows] = mean[rows].clip(*self._support(self._prediction(x[rows], True, True)))
        return (mean, sd) if return_std else mean

    def predict_interval(
        self, X: ArrayLike, level: float = 0.9, include_noise: bool | None = None
    ) -> tuple[Array, Array]:
        """The lower and upper bounds of an interval at each row of X.

        It follows the output's skew, and stays within its floor or ceiling, if it has one.
        `include_noise` is as for `predict`.
        """
        if not (isinstance(level, int | float | np.floating) and 0 < level < 1):
            raise InputError(f"level must be between 0 and 1, such as 0.9; got {level!r}.")
        check_is_fitted(self)
        if self._joint:
            return self._joint.interval(self._unscaled(X), level, include_noise)
        predicted, z = (
            self._prediction(self._checked(X), True, include_noise),
            ndtri(0.5 + level / 2),
        )
        lower, upper = (
            quantile(predicted.median, predicted.sd, predicted.skew, at) for at in (-z, z)
        )
        support = self._support(predicted)
        return lower.clip(*support), upper.clip(*support)

    def noise_sd(self, X: ArrayLike) -> Array:
        """The sd of a run's noise at each row of X, in the units of y.

        Without repeated runs, detail that is finer than the gaps between the runs counts too.
        """
        check_is_fitted(self)
        if self._joint:
            return self._joint.noise_sd(self._unscaled(X))
        return self._prediction(self._checked(X), True, True).noise_sd

    def sobol_indices(self, inputs: Any = None, level: float = 0.9) -> pd.DataFrame:
        """Each input's first-order and total Sobol' index, with intervals for the simulator's own.

        Parameters
        ----------
        inputs
            The distributions of independent inputs, in the units of X: a dictionary by name (for an
            array, by column number from 0), or a list in the order of the columns. Each is a SciPy
            distribution or a range (low, high); categories need a distribution of their codes. An
            input that is left out, or None, is distributed as in the runs.
        level
            The probability that an interval holds the true index. The intervals allow for the
            model's own error.

        Returns
        -------
        DataFrame
            A row for each input, with the columns `first`, `first_lower`, `first_upper`, `total`,
            `total_lower` and `total_upper`. All are 0 if the prediction is constant. For many
            outputs the rows are indexed by output and input, and the output "all" pools them.
        """
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        quantiles = marginals(inputs, self._sites, names, levels=self._levels)

        def predict(x: Array, return_std: bool = False, include_noise: Any = None) -> Any:
            points = x if names is None else pd.DataFrame(x, columns=names)
            return self.predict(points, return_std, include_noise)

        if self._joint:
            units = dict(zip(self._output_names, self._joint.units, strict=True))
            return sobol.table(predict, self._sites, quantiles, level, units, self._joint.models)
        return sobol.table(predict, self._sites, quantiles, level, {0: self.y_sd_ or 1.0})

    @property
    def importances_(self) -> Array:
        check_is_fitted(self)
        if self._joint:
            totals = self.sobol_indices()["total"].to_numpy()[: self.n_features_in_]
            return np.asarray(totals / (totals.sum() or 1))
        if self._fitted is None:
            return np.zeros(self.n_features_in_)
        is_category = np.array(self._levels, bool)
        return importances(lambda x: self._predict(x, with_sd=False)[0], self._x, is_category)

    @property
    def loo_errors_(self) -> Array:
        check_is_fitted(self)
        if self._joint:
            return self._joint.left_out_errors
        if self._fitted is None:
            return np.zeros(len(self._sites))
        errors, is_far_off = self._outputs.copy(), self._is_far_off
        errors[is_far_off] -= self._prediction(
            self._scaled(self._sites[is_far_off]), False, True
        ).mean
        errors[~is_far_off] = self.y_sd_ * self._fitted.left_out_errors(
            self._encode(self._x), self._y
        )
        return errors

    def summary(self) -> str:
        """What the fit chose, and which inputs matter, as text to print."""
        shares = self.importances_
        names = getattr(self, "feature_names_in_", [f"x{k}" for k in range(len(shares))])
        if self._joint and self._joint.weights:
            return self._joint.summary(dict(zip(names, shares, strict=True)))
        if self._fitted is None:
            return "The output is constant."
        points = self._points_like_runs(256, np.random.default_rng(0))
        sds = self._prediction(points, True, None).sd / self._kept_sd
        return summarize(
            self.members_,
            self.noise_sd_,
            self._kept_sd,
            math.sqrt(np.mean(sds**2)),
            dict(zip(names, shares, strict=True)),
            self.outliers_,
        )

    def _fit_jointly(self, X: ArrayLike, y: ArrayLike, levels: Levels | None) -> Self:
        x, outputs = validate_data(
            self, X, y, multi_output=True, y_numeric=True, dtype=np.float64, ensure_min_samples=2
        )
        outputs = outputs.astype(np.float64)
        assert_all_finite(outputs, input_name="y")
        self._levels, self._sites = checked_levels(levels, x), x.copy()
        self._set_input_scale(x)
        names = list(getattr(y, "columns", []))
        is_named = len({*names, sobol.ALL_OUTPUTS}) == outputs.shape[1] + 1
        self._output_names: Sequence[Hashable] = names if is_named else range(outputs.shape[1])
        rng = self._generator()

        def fit_one(features: Array, values: Array, inputs: Sequence[int]) -> "AutoGP":
            own = [self._levels[i] for i in inputs] + [None] * (features.shape[1] - len(inputs))
            return AutoGP(int(rng.integers(2**31))).fit(features, values, own)

        self._joint = joint = Joint(fit_one, x, outputs)
        self._fitted, self.members_, self.outliers_ = None, [], joint.outliers
        noise = joint.noise_sd(x[rng.permutation(len(x))[:_PROBES]]) / joint.units
        self.noise_sd_ = joint.units * np.sqrt(np.mean(noise**2, axis=0))
        return self

    def _unscaled(self, X: ArrayLike) -> Array:
        return np.asarray(validate_data(self, X, reset=False, dtype=np.float64))

    def _set_input_scale(self, x: Array) -> None:
        super()._set_input_scale(x)
        # If all runs have one category, the codes of the others must still differ from it.
        self.x_span_[np.array(self._levels, bool) & (np.ptp(x, axis=0) == 0)] = 1

    def _fit(self, x: Array, y: Array, rng: np.random.Generator) -> None:
        self._x, self._y, self._encode = x, y, Encoding(x, self._levels)
        if not len(self._encode.sources):
            raise InputError("Every input is constant, so there is nothing to fit. Vary an input.")
        probes = self._encode(self._points_like_runs(_PROBES, rng))
        self._fitted = fitted = Fit(self._encode(x), y, probes, rng)
        self.outliers_ = np.flatnonzero(fitted.is_outlier)
        self._kept_sd = self.y_sd_ * float(y[~fitted.is_outlier].std(ddof=1))
        self.members_ = choices(fitted, self._encode, x.shape[1])
        self._noise_share = fitted.ensemble.noise_share
        if self._noise_share:
            nuggets = fitted.predict(probes, with_sd=True).nugget
            self.noise_sd_ = self.y_sd_ * math.sqrt(self._noise_share * nuggets.mean())
        if self.noise_sd_ < _LEAST_NOISE_SD * self._kept_sd:
            self.noise_sd_ = self._noise_share = 0.0

    def _points_like_runs(self, count: int, rng: np.random.Generator) -> Array:
        is_fixed = np.array(self._levels, bool) | (np.ptp(self._x, axis=0) == 0)
        return points_like(self._x, is_fixed, count, rng)

    def _levels_of_grid(self, x: Array) -> dict[int, Array]:
        grid = super()._levels_of_grid(x)
        return {k: values for k, values in grid.items() if not self._levels[k]}

    def _predict(self, x: Array, with_sd: bool) -> tuple[Array, Array | float]:
        assert self._fitted is not None
        moments = self._fitted.predict(self._encode(x), with_sd)
        return moments.mean, np.sqrt(moments.variance)

    def _prediction(self, x: Array, with_sd: bool, include_noise: bool | None) -> _Prediction:
        """At any number of scaled points. Only the mean is meaningful unless `with_sd`."""
        values = np.zeros((len(_Prediction._fields), len(x)))
        for rows in self._blocks(len(x)) if self._fitted else ():
            values[:, rows] = self._standardized_block(x[rows], with_sd, include_noise)
        predicted = _Prediction(*values)
        for spread in (predicted.mean, predicted.sd, predicted.median, predicted.noise_sd):
            spread *= self.y_sd_
        for centre in (predicted.mean, predicted.median):
            centre += self.y_mean_
        return predicted

    def _standardized_block(
        self, x: Array, with_sd: bool, include_noise: bool | None
    ) -> _Prediction:
        assert self._fitted is not None
        mean, variance, nugget, skew = self._fitted.predict(self._encode(x), with_sd)
        mean, sd = self._spline.predict(x) if self._spline else (mean, np.sqrt(variance))
        if include_noise is None:
            include_noise = not self._fitted.has_proven_noise
        noise = self._noise_share * nugget
        included = noise if include_noise else np.zeros(len(x))
        variance = self._widened(x, sd, include_noise=False) ** 2 + (nugget - noise) + included
        variance += self._variance_of_new_categories(x)
        # Third cumulants add, so the noise's skew counts by its share of the variance.
        noise_skew = self._fitted.noise_skew * (included / variance) ** 1.5
        sd = np.sqrt(variance)
        median = mean - sd * noise_skew / 2
        return _Prediction(mean, sd, skew + noise_skew, median, np.sqrt(noise))

    def _variance_of_new_categories(self, x: Array) -> Array:
        """A category that no run has may differ from the others as much as they do."""
        variance = np.zeros(len(x))
        for k, count in enumerate(self._levels):
            if not count or not (is_new := ~np.isin(x[:, k], self._x[:, k])).any():
                continue
            if len(seen := np.unique(self._x[:, k])) == count:
                code = self.x_low_[k] + self.x_span_[k] * x[is_new, k][0]
                codes = [f"{each:g}" for each in np.unique(self._sites[:, k])]
                raise InputError(
                    f"Input {k + 1} has the value {code:g}, but the codes of its {count} "
                    f"categories are {first_few(codes, 10)}. Use one of those."
                )
            is_input = np.arange(x.shape[1]) == k
            means = [self._predict(np.where(is_input, each, x[is_new]), False)[0] for each in seen]
            spread = (
                np.var(means, 0, ddof=1) if len(seen) > 1 else (self._kept_sd / self.y_sd_) ** 2
            )
            variance[is_new] += spread * (1 + 1 / len(seen))
        return variance

    def _support(self, predicted: _Prediction) -> tuple[Array, Array]:
        """The least and the greatest output that is credible at each point."""
        mean, sd = predicted.mean, np.maximum(predicted.sd, predicted.noise_sd)
        return self._floor.at(mean, sd), -self._ceiling.at(-mean, sd)

    def _values_per_point(self) -> int:
        return 8 * len(self._encode.sources) + 200 + 12 * len(self.members_)


@functools.cache
def _warm_up() -> None:
    x = np.linspace(0, math.pi, 12)[:, None]
    AutoGP(random_state=0).fit(x, np.cos(x[:, 0])).predict(x)
