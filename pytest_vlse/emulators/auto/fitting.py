"""From a user's runs to a fitted average: repeated runs, wrong runs, and very many runs."""

import numpy as np
from numpy.typing import NDArray

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto.ensemble import Ensemble
from pytest_vlse.emulators.auto.member import Member, Moments
from pytest_vlse.emulators.auto.noise import skew_of
from pytest_vlse.emulators.auto.outliers import (
    ROUNDS,
    Mask,
    are_wrong,
    find_suspects,
    sample_with_suspects,
)
from pytest_vlse.emulators.auto.plan import Plan
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.trees import trees_if_better
from pytest_vlse.emulators.clusters import average_agreeing_clusters
from pytest_vlse.emulators.gp.cluster_noise import cluster_noise_sd
from pytest_vlse.emulators.vecchia import VecchiaGP

MOST_EXACT_RUNS = 4400
_DIGITS = 7  # Scaled values that agree to this many places are the same.
# If more of the sites than this have runs that disagree, the simulator is stochastic. Its extreme
# outputs are then part of its distribution, and none is set aside.
_MOST_DISAGREEING_SHARE = 0.2


class Fit:
    """An ensemble that was fitted to inputs (n, d) in [0, 1], and predicts in the units of y.

    Beyond `MOST_EXACT_RUNS` sites, it is fitted to a subset and averaged with `VecchiaGP`, which
    uses nearly all runs and is better on rough or noisy functions.

    Attributes
    ----------
    is_outlier
        For each run, whether it was set aside.
    has_proven_noise
        Whether repeated runs disagree.
    vecchia_share, trees_share
        The weights of `VecchiaGP` and of boosted trees, fitted by least squares on held-out runs.
    """

    def __init__(self, x: Array, y: Array, probes: Array, rng: np.random.Generator) -> None:
        self._probes, self._rng = probes, rng
        self.is_outlier, self.vecchia_share = np.zeros(len(y), bool), 0.0
        sites = _labels(x)
        copies = _labels(np.column_stack([sites, y / np.ptp(y)]))
        distinct = np.unique(copies, return_index=True)[1]
        disagreeing_share = np.mean(np.bincount(sites[distinct]) > 1)
        self._use(x, y)
        if disagreeing_share > _MOST_DISAGREEING_SHARE:
            self._fit_ensemble()
        elif len(distinct) <= MOST_EXACT_RUNS:
            self._set_aside_wrong_runs(x, y, distinct, copies)
        else:
            self._set_aside_among_many(x, y, distinct, copies)
        self._trees, self.trees_share = trees_if_better(self.ensemble, rng)
        self.noise_skew = 0.0
        if self.ensemble.noise_model is not None:
            self.noise_skew = self._skew_of_noise(x[~self.is_outlier], y[~self.is_outlier])

    def predict(self, x: Array, with_sd: bool) -> Moments:
        """The moments at points (m, d). Only the mean is meaningful unless `with_sd`."""
        mean, variance, nugget, skew = self.ensemble.predict(x, with_sd)
        if share := self.vecchia_share:
            other_mean, other_sd = self._vecchia.predict(x, return_std=True)
            mean += share * (other_mean - mean)
            variance = ((1 - share) * np.sqrt(variance) + share * other_sd) ** 2
            if self.ensemble.noise_model is None:
                nugget = ((1 - share) * np.sqrt(nugget) + share * self._vecchia.noise_sd_) ** 2
        if self._trees:
            share, (other_mean, other_variance) = self.trees_share, self._trees.predict(x)
            disagreement = share * (1 - share) * (other_mean - mean) ** 2
            mean += share * (other_mean - mean)
            variance = (1 - share) ** 2 * variance + share * other_variance + disagreement
            nugget, skew = (1 - share) ** 2 * nugget, (1 - share) * skew
        squared_span = self._span**2
        return Moments(
            self._low + self._span * mean, squared_span * variance, squared_span * nugget, skew
        )

    def left_out_errors(self, x: Array, y: Array) -> Array:
        """The fitted runs' outputs, less their predictions from the other sites."""
        ensemble, n = self.ensemble, len(self.ensemble.errors)
        labels = _labels(np.vstack([ensemble.runs.x, x]))
        predicted = np.full(labels.max() + 1, np.nan)
        predicted[labels[:n]] = ensemble.runs.y - ensemble.errors
        predicted = predicted[labels[n:]]
        if (is_unused := np.isnan(predicted)).any():
            predicted[is_unused] = ensemble.predict(x[is_unused], with_sd=False).mean
        return np.asarray((y - self._low - self._span * predicted) * (1 + ensemble.leverage))

    def _use(self, x: Array, y: Array) -> None:
        """Make one row of each site, and begin a plan for those rows."""
        sites = _labels(x)
        runs = Runs.averaged(x, y, sites)
        self.has_proven_noise = bool(runs.squares.max() > (10.0**-_DIGITS * np.ptp(y)) ** 2)
        if not self.has_proven_noise:
            x, y = runs.x, runs.y
            runs = Runs.single(
                *(average_agreeing_clusters(x, y) if cluster_noise_sd(x, y) else (x, y))
            )
        self._runs, self._low, self._span = runs.rescaled()
        self._plan: Plan | None = None

    def _fit_ensemble(self) -> None:
        runs, rng = self._runs, self._rng
        if len(runs.y) <= MOST_EXACT_RUNS:
            plan = self._plan or Plan(runs, rng)
            self.ensemble: Ensemble = plan.ensemble(self._probes)
            self._plan = None
            return
        unseen, seen = np.split(rng.permutation(len(runs.y)), [MOST_EXACT_RUNS // 11])
        some = runs.take(seen[: MOST_EXACT_RUNS - len(unseen)])
        self.ensemble = Plan(some, rng).ensemble(self._probes)
        self._vecchia = VecchiaGP(random_state=rng).fit(runs.x[seen], runs.y[seen])
        x, y = runs.x[unseen], runs.y[unseen]
        exact = self.ensemble.predict(x, with_sd=False).mean
        gap = self._vecchia.predict(x) - exact
        self.vecchia_share = float(np.clip((y - exact) @ gap / max(gap @ gap, 1e-300), 0, 1))

    def _set_aside_wrong_runs(
        self, x: Array, y: Array, distinct: NDArray[np.intp], copies: NDArray[np.intp]
    ) -> None:
        """Fit without the suspects, and again with those that this fit finds credible."""
        runs = Runs.single(x[distinct], y[distinct]).rescaled()[0]
        plan = Plan(runs, self._rng)
        plain = plan.plain()

        def refit(rest: Runs) -> Member:
            return Plan(rest, self._rng, start=plain.estimate).likeliest()

        suspects: Mask = find_suspects(runs, plain, refit)[copies]
        while suspects.any():
            self._use(x[~suspects], y[~suspects])
            self._fit_ensemble()
            predicted = self.ensemble.predict(x[suspects], with_sd=True)
            is_wrong = are_wrong((y[suspects] - self._low) / self._span, predicted, self._runs.y)
            if is_wrong.all():
                self.is_outlier = suspects
                return
            suspects[suspects] = is_wrong
            self._use(x, y)
        if len(self._runs.y) == len(distinct):  # No runs were averaged, so the plan's are the same.
            self._plan = plan
        self._fit_ensemble()

    def _set_aside_among_many(
        self, x: Array, y: Array, distinct: NDArray[np.intp], copies: NDArray[np.intp]
    ) -> None:
        """Judge the suspects by a fit to a sample, and then fit without the wrong ones."""
        for _ in range(ROUNDS):
            kept = distinct[~self.is_outlier[distinct]]
            runs = Runs.single(x[kept], y[kept]).rescaled()[0]
            sample = kept[sample_with_suspects(runs, self._rng)]
            if not len(sample):
                break
            wrong = sample[Fit(x[sample], y[sample], self._probes, self._rng).is_outlier]
            if not len(wrong):
                break
            self.is_outlier |= np.isin(copies, copies[wrong])
        if self.is_outlier.any():
            self._use(x[~self.is_outlier], y[~self.is_outlier])
        self._fit_ensemble()

    def _skew_of_noise(self, x: Array, y: Array) -> float:
        rows = self._rng.permutation(len(y))[:2000]
        predicted = self.ensemble.predict(x[rows], with_sd=True)
        errors = (y[rows] - self._low) / self._span - predicted.mean
        return skew_of(errors / np.sqrt(predicted.nugget))


def _labels(values: Array) -> NDArray[np.intp]:
    """Numbers the distinct rows in their sorted order."""
    return np.unique(values.round(_DIGITS), axis=0, return_inverse=True)[1].ravel()
