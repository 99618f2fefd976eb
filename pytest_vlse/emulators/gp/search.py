"""The global search for the parameters of greatest likelihood."""

import math
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.emulators.gp import likelihood
from pytest_vlse.emulators.gp.correlation import Correlation
from pytest_vlse.emulators.gp.descent import POWER_OFFSET, Space, descend, evaluate
from pytest_vlse.emulators.gp.kriging import least_nugget
from pytest_vlse.emulators.gp.options import SMOOTHNESSES, Options, powers_and_degrees

TUNE = np.array([1.0, 1.0, 1e-4, 0.01, 2.0, 0, 0])
_LEAST_THETA = 1e-8
_MOST_NOISE = 1e4


class Optimum(NamedTuple):
    deviance: float
    point: Array


class Search:
    """Local searches over the parameters that the options leave free."""

    def __init__(self, x: Array, y: Array, regressors: Array, options: Options) -> None:
        self.options, (self.n, d) = options, x.shape
        self.varies = np.ptp(x, axis=0) > 0
        shape = np.full(d, 2.0) if options.shape is None else options.shape
        power, degree = powers_and_degrees(shape, options.is_matern)
        fits_power = options.shape is None and not options.is_matern
        self.work = likelihood.workspace(x, y, regressors, None if fits_power else power)
        groups = np.zeros(d, np.intp) if options.isotropic else np.cumsum(self.varies) - 1
        self.count = count = int(groups.max()) + 1 if self.varies.any() else 0
        self.sizes = (
            count * (options.theta is None),
            count * fits_power,
            int(options.noise is None),
        )
        owners = np.full(2 * d + 1, -1, np.intp)
        if self.sizes[0]:
            owners[:d] = np.where(self.varies, groups, -1)
        if self.sizes[1]:
            owners[d:-1] = np.where(self.varies, groups + count, -1)
        if self.sizes[2]:
            owners[-1] = sum(self.sizes) - 1
        jitter = least_nugget(self.n)
        theta = np.zeros(d) if options.theta is None else options.theta
        self.space = Space(
            owners=owners,
            lower=np.log([_LEAST_THETA, POWER_OFFSET, jitter]).repeat(self.sizes),
            upper=np.log([(4 * self.n) ** 2, 1 + POWER_OFFSET, _MOST_NOISE]).repeat(self.sizes),
            correlation=Correlation(theta, power, degree),
            noise=np.array([options.noise or 0.0]),
            jitter=jitter,
        )
        self.memory = np.zeros((2 * sum(self.sizes) + 6, 2 * d + 1))

    def descend(self, start: Array, rival: float = math.inf) -> Optimum:
        point = np.minimum(np.maximum(start, self.space.lower), self.space.upper)
        iterations = self.options.max_iterations
        return Optimum(
            descend(self.work, self.space, point, iterations, rival, self.memory, TUNE), point
        )

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        level = rng.uniform(-1, 4.5, (count, 1)) - math.log(max(self.varies.sum(), 1))
        theta = level + rng.normal(0, 1, (count, self.sizes[0]))
        power = rng.uniform(-5, -1, (count, self.sizes[1]))
        return np.hstack([theta, power, rng.uniform(-9, -1, (count, self.sizes[2]))])

    def best(self, rng: np.random.Generator) -> Optimum:
        starts = self.options.starts or 6
        points = self.draw(4 * starts, rng)
        values = [evaluate(self.work, self.space, point) for point in points]
        best = Optimum(math.inf, points[0])
        for index in np.argsort(values)[:starts]:
            found = self.descend(points[index], best.deviance)
            best = found if found.deviance < best.deviance else best
        return best

    def set_smoothness(self, smoothness: Array) -> None:
        _, power, degree = self.space.correlation
        power[:], degree[:] = powers_and_degrees(smoothness, is_matern=True)

    def best_smoothness(self, best: Optimum) -> Optimum:
        smoothness = np.full(len(self.varies), 2.0)
        improved = True
        while improved:
            improved = False
            for group in range(self.count):
                inputs = self.space.owners[: len(smoothness)] == group
                for value in SMOOTHNESSES:
                    if value == smoothness[inputs][0]:
                        continue
                    trial = np.where(inputs, value, smoothness)
                    self.set_smoothness(trial)
                    found = self.descend(best.point, best.deviance)
                    if found.deviance < best.deviance - 1e-3:
                        best, smoothness, improved = found, trial, True
        self.set_smoothness(smoothness)
        return best


def estimate(
    x: Array, y: Array, regressors: Array, options: Options, rng: np.random.Generator
) -> tuple[Correlation, float]:
    """The correlation and the noise of greatest likelihood."""
    search = Search(x, y, regressors, options)
    if any(search.sizes):
        best = search.best(rng)
        if options.is_matern and options.shape is None:
            best = search.best_smoothness(best)
        evaluate(search.work, search.space, best.point)
    return search.space.correlation, float(search.space.noise[0])
