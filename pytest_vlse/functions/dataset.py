"""Stored runs of a simulator."""

import numpy as np
from numpy.typing import ArrayLike

from pytest_vlse.arrays import Array, as_floats, as_vector
from pytest_vlse.errors import InputError
from pytest_vlse.streams import permutations


class Dataset:
    """Stored runs: a replicate trains on n of them and holds out the rest."""

    def __init__(self, name: str, x: ArrayLike, y: ArrayLike) -> None:
        self.name = self.label = name
        self.x = as_floats(x, "x")
        self.y = as_vector(y, "y", len(self.x))
        self.d = self.default_d = self.x.shape[1]
        self.traits: frozenset[str] = frozenset()
        self.source = ""

    def held_out(self, n: int) -> int:
        """How many test runs there are beside n training runs."""
        if n >= len(self.y):
            raise InputError(f"{self.name} has {len(self.y)} runs; a size of {n} leaves none.")
        return len(self.y) - n

    def split(self, n: int, rng: np.random.Generator) -> tuple[Array, Array, Array, Array]:
        """Draw x_train, y_train, x_test and y_test, with inputs on the unit cube."""
        unit = (self.x - self.x.min(axis=0)) / np.ptp(self.x, axis=0)
        train, test = np.split(permutations(rng, len(self.y), 1)[:, 0], [n])
        return unit[train], self.y[train], unit[test], self.y[test]
