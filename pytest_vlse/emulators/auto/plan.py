"""The stages of a fit: all members on a few runs, the best on more, and then varying noise."""

import math

import numpy as np

from pytest_vlse.core.arrays import Array
from pytest_vlse.emulators.auto.ensemble import Ensemble
from pytest_vlse.emulators.auto.lineup import PLAIN, WARPED, fit_members
from pytest_vlse.emulators.auto.member import LEAST_SD, Member
from pytest_vlse.emulators.auto.noise import NoiseModel, Scatter, untied_squares, varies
from pytest_vlse.emulators.auto.posterior import Estimate
from pytest_vlse.emulators.auto.runs import Runs
from pytest_vlse.emulators.auto.search import Search

# Every member is tried on this many runs or so; with many inputs, on up to twice as many.
_FIRST_RUNS, _FIRST_RUNS_PER_INPUT = 250, 10
# Parameters hardly change beyond this many runs.
_LAST_RUNS = 1000
# For each larger subset of the runs: how many members continue, and for how many steps. The second
# pair is for subsets of over half of `_LAST_RUNS`.
_REFINEMENT, _LAST_REFINEMENT = (8, 20), (4, 6)
# Without repeated runs, a change in the noise is looked for only with this many rows, and if the
# nugget is this share of the variance of the left-out errors.
_FEWEST_RUNS_FOR_NOISE, _LEAST_NUGGET_SHARE = 30, 0.6


class Plan:
    """Fits two simple members at once, and the whole ensemble on request.

    On many runs, all members are tried on a few, and only the best go on to twice as many.
    """

    def __init__(self, runs: Runs, rng: np.random.Generator, start: Estimate | None = None) -> None:
        self._rng, (n, d) = rng, runs.x.shape
        self.runs, self._sizes = runs, [min(n, _LAST_RUNS)]
        while self._sizes[0] > np.clip(_FIRST_RUNS_PER_INPUT * d, _FIRST_RUNS, 2 * _FIRST_RUNS):
            self._sizes.insert(0, math.ceil(self._sizes[0] / 2))
        # An output that is nearly always the same must still vary among the first runs.
        priorities = np.asarray(rng.random(n))
        priorities[[runs.y.argmin(), runs.y.argmax()]] = -1
        self._order = np.argsort(priorities, kind="stable")
        self._search = Search(self._subset(self._sizes[0]), rng)
        self._search.fit(PLAIN, start)
        if runs.squares.any():
            mean = _means(runs, self.plain())
            scatter = Scatter(runs.x, runs.y, mean, runs.squares, runs.counts - 1)
            self.runs = _with_noise_from(scatter, runs)
            self._search = Search(self._subset(self._sizes[0]), rng)
            self._search.fit(PLAIN)
        self._search.fit(WARPED)

    def plain(self) -> Member:
        """The member without warps, which cannot explain a wrong run away."""
        return Member(self._search.found[0], self.runs)

    def likeliest(self) -> Member:
        """The better of the two first members."""
        return Member(self._search.best(), self.runs)

    def ensemble(self, probes: Array) -> Ensemble:
        """The weighted members, which are compared at `probes`."""
        share = fit_members(self._search)
        ensemble = self._combined(self._search, probes, share)
        for size in self._sizes[1:]:
            ensemble = self._refined(ensemble, size, probes)
        ensemble = self._on_all_runs(ensemble, probes)
        scatter = _scatter_of(ensemble)
        if self.runs.noise_shape is None and not _noise_varies(scatter, ensemble.noise_share):
            return ensemble
        self.runs = _with_noise_from(scatter, self.runs)
        ensemble = self._on_all_runs(self._refined(ensemble, self._sizes[-1], probes), probes)
        ensemble.noise_model = NoiseModel(_scatter_of(ensemble))
        return ensemble

    def _subset(self, size: int) -> Runs:
        return self.runs if size == len(self._order) else self.runs.take(self._order[:size])

    def _combined(self, search: Search, probes: Array, noise_share: float) -> Ensemble:
        members = [Member(each, search.runs) for each in search.found]
        return Ensemble(members, search.runs, probes, noise_share)

    def _refined(self, ensemble: Ensemble, size: int, probes: Array) -> Ensemble:
        count, steps = _LAST_REFINEMENT if 2 * size > _LAST_RUNS else _REFINEMENT
        search = Search(self._subset(size), self._rng)
        for estimate in ensemble.best_estimates(count):
            search.refine(estimate, steps)
        return self._combined(search, probes, ensemble.noise_share)

    def _on_all_runs(self, ensemble: Ensemble, probes: Array) -> Ensemble:
        if ensemble.runs is self.runs:
            return ensemble
        members = [Member(member.estimate, self.runs) for member in ensemble.members]
        return Ensemble(members, self.runs, probes, ensemble.noise_share)


def _means(runs: Runs, fit: Member | Ensemble) -> Array:
    """Each row's prediction from the others, but with its share in the overall level.

    Without that share, the predictions of a flat function would give away each row's own noise.
    """
    precisions = 1 / (fit.error_variances + LEAST_SD**2)
    return np.asarray(runs.y - fit.errors * (1 - precisions / precisions.sum()))


def _scatter_of(ensemble: Ensemble) -> Scatter:
    """The repeated runs' squares, plus the part of each left-out error that is due to noise."""
    runs, errors = ensemble.runs, ensemble.errors
    shares = ensemble.nuggets / runs.counts / ensemble.error_variances
    squares = shares * ensemble.nuggets * errors**2 / ensemble.error_variances
    squares += untied_squares(runs.squares, runs.counts - 1)
    return Scatter(runs.x, runs.y, _means(runs, ensemble), squares, runs.counts - 1 + shares)


def _noise_varies(scatter: Scatter, noise_share: float) -> bool:
    return (
        len(scatter.x) >= _FEWEST_RUNS_FOR_NOISE
        and noise_share * scatter.freedom.mean() > _LEAST_NUGGET_SHARE
        and varies(scatter)
    )


def _with_noise_from(scatter: Scatter, runs: Runs) -> Runs:
    variances = NoiseModel(scatter).variance(runs.x, scatter.mean)
    shape = variances / np.exp(np.log(variances).mean())
    return runs._replace(noise_shape=shape, fitted=scatter.mean)
