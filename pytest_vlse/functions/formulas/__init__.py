"""The formulas of the library."""

import numpy as np

from pytest_vlse.arrays import Array
from pytest_vlse.functions.function import Function


def forrester(x: Array) -> Array:
    return (6 * x[:, 0] - 2) ** 2 * np.sin(12 * x[:, 0] - 4)


def branin(x: Array) -> Array:
    x1, x2 = x.T
    valley = x2 - 5.1 / (4 * np.pi**2) * x1**2 + 5 / np.pi * x1 - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x1) + 10


def friedman(x: Array) -> Array:
    x1, x2, x3, x4, x5 = x.T
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


LIBRARY = {
    "forrester": Function("forrester", forrester, [0], [1], traits=["additive", "multimodal"]),
    "branin": Function("branin", branin, [-5, 0], [10, 15], traits=["multimodal"]),
    "friedman": Function("friedman", friedman, [0] * 5, [1] * 5),
}
