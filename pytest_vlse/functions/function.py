"""A simulator: a vectorised formula on a box."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from pytest_vlse.arrays import Array, as_floats, as_vector
from pytest_vlse.errors import InputError


class Function:
    """A test function or a simulator of your own.

    Parameters
    ----------
    name
        What reports and baselines call it.
    formula
        Maps native inputs of shape (m, d) to outputs of shape (m,).
    lower, upper
        The box, one bound for each input.
    traits
        Words such as "additive", by which summaries are stratified.
    source
        A citation.
    """

    def __init__(
        self,
        name: str,
        formula: Callable[[Array], ArrayLike],
        lower: ArrayLike,
        upper: ArrayLike,
        *,
        traits: Iterable[str] = (),
        source: str = "",
    ) -> None:
        self.name = name
        self.formula = formula
        self.lower = np.atleast_1d(as_floats(lower, f"The lower bound of {name}"))
        self.upper = np.atleast_1d(as_floats(upper, f"The upper bound of {name}"))
        if self.lower.shape != self.upper.shape or (self.lower >= self.upper).any():
            raise InputError(f"{name} needs lower < upper for each input; got {lower}, {upper}.")
        self.d = len(self.lower)
        self.traits = frozenset(traits)
        self.source = source
        # With d, the label identifies the function in records: the name and changed parameters.
        self.label = name
        self.default_d = self.d

    def __call__(self, x: ArrayLike) -> Array:
        """Evaluate native inputs of shape (m, d)."""
        points = np.atleast_2d(as_floats(x, "x"))
        return as_vector(self.formula(points), f"The output of {self.name}", len(points))

    def from_unit(self, u: ArrayLike) -> Array:
        """Map points of the unit cube to native inputs."""
        return self.lower + as_floats(u, "u") * (self.upper - self.lower)
