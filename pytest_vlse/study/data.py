"""The data of a case, which depend only on its identity and the root seed."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pytest_vlse.arrays import Array, mean_and_sd, sd_of
from pytest_vlse.designs.sampling import lhd
from pytest_vlse.functions import Dataset, Function
from pytest_vlse.results.record import Fingerprint
from pytest_vlse.streams import digest, generator, normals
from pytest_vlse.study import extras, generators, isolation
from pytest_vlse.study.grid import CaseSpec

_SD_POINTS = 2000
_LEAST_SPREAD = 1e-280  # Dividing by less could overflow.


class Data(NamedTuple):
    """Inputs on the unit cube, outputs in the function's units."""

    x_train: Array
    y_train: Array
    x_test: Array
    y_test: Array

    @property
    def standardization(self) -> tuple[float, float]:
        """The training mean and sd; the sd is 1 where the outputs are constant."""
        if np.ptp(self.y_train) < _LEAST_SPREAD:
            return float(self.y_train[0]), 1.0
        return mean_and_sd(self.y_train, ddof=1)


class Source:
    """Makes the data of one case, each part on first use and from a stream of its own."""

    def __init__(self, spec: CaseSpec, root_seed: int) -> None:
        self._spec = spec
        self._function = spec.function
        self._cell = cell = spec.of.cell
        self._identity = (root_seed, cell.function, cell.d, cell.n, spec.replicate)

    def seed(self, purpose: str) -> int:
        return digest(purpose, *self._identity)

    def rng(self, purpose: str) -> np.random.Generator:
        return generator(self.seed(purpose))

    @cached_property
    def shared(self) -> Data:
        """The data that every method of an emulator study gets."""
        if isinstance(self._function, Dataset):
            data = Data(*self._function.split(self._cell.n, self.rng("design")))
            return data._replace(y_train=self._with_noise(data.y_train))
        design = generators.prepare(self._spec.of.yardstick, self._spec.replicate)
        # Whatever the test drew before, every method must get the same runs.
        with isolation.borrowing_global_generators(self.seed("global") % 2**31):
            x_train = self.points_of(design)
        return self.at(x_train)

    @cached_property
    def extras(self) -> extras.Extras:
        """What goes with the shared runs, for the models that ask for it."""
        if not self._cell.settings.kind.shares_runs:
            return extras.Extras(self._function)
        return extras.made(self._function, self._cell.settings, self.shared.x_train, self.rng)

    def points_of(self, design: object) -> Array:
        return generators.generate(design, self._cell.n, self._cell.d, self.rng("design"))

    def at(self, x_train: Array) -> Data:
        """Run the function at a design, and at the test points that go with it."""
        if self._cell.settings.extrapolate:
            x_test, y_test = self.whole_test_set
        else:
            low, high = x_train.min(axis=0), x_train.max(axis=0)
            x_test = np.clip(low + (high - low) * self._test_points(), low, high)
            y_test = self._run(x_test)
        return Data(x_train, self._with_noise(self._run(x_train)), x_test, y_test)

    @cached_property
    def whole_test_set(self) -> tuple[Array, Array]:
        """Test points over the whole cube, and their outputs."""
        x_test = self._test_points()
        return x_test, self._run(x_test)

    def fingerprint(self, data: Data, score_unit: float) -> Fingerprint:
        inputs, outputs = data.x_test.ravel(), data.y_test
        if self._cell.settings.kind.shares_runs:
            inputs = np.concatenate([data.x_train.ravel(), inputs])
            outputs = np.concatenate([data.y_train, outputs])
        magnitude = np.abs(outputs).mean()
        # Made free of units and small, the extras can share the tolerance of the inputs.
        more = [weighted_sum(np.arcsinh(part / (magnitude or 1))) for part in self.extras.outputs]
        return Fingerprint(
            inputs=sum(more, start=weighted_sum(inputs)),
            outputs=weighted_sum(outputs),
            magnitude=float(f"{magnitude:.6g}"),
            sd=float(f"{sd_of(data.y_test) / score_unit:.6g}"),
        )

    def _test_points(self) -> Array:
        return lhd(self._cell.settings.test_size, self._cell.d, self.rng("test"))

    def _run(self, unit: Array) -> Array:
        assert isinstance(self._function, Function)
        return self._function(self._function.from_unit(unit))

    def _with_noise(self, y: Array) -> Array:
        if not (noise := self._cell.settings.noise):
            return y
        return y + noise * _sd_of_outputs(self._function) * normals(self.rng("noise"), len(y))


def weighted_sum(values: Array) -> float:
    """A mean under fixed, uneven weights, so that it changes when values move or swap places."""
    weights = 0.5 + (np.arange(1, len(values) + 1) * 2654435761 % 2**32) / 2**32
    return float(f"{np.mean(weights * values):.12g}")


@lru_cache(maxsize=1024)
def _sd_of_outputs(function: Function | Dataset) -> float:
    if isinstance(function, Dataset):
        return sd_of(function.y)
    return sd_of(function(function.from_unit(lhd(_SD_POINTS, function.d, 0))))
