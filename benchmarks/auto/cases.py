"""Training and test runs: of the library, of formulas outside it, and of real simulators."""

import ast
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import pytest_vlse as vlse
from auto.halves import is_held_out

DUQLING = Path(__file__).parents[1] / "data" / "duqling_crps.csv"


class Case(NamedTuple):
    name: str
    x: np.ndarray
    y: np.ndarray
    x_test: np.ndarray
    y_test: np.ndarray


def library(held_out: bool) -> list[vlse.Function]:
    return [each for each in vlse.functions.select(max_d=10) if is_held_out(each.name) == held_out]


def drawn(function: vlse.Function, n: int, replicate: int, noise: float = 0.0) -> Case:
    rng = np.random.default_rng([replicate, n, *function.name.encode()])
    x, x_test = vlse.designs.lhd(n, function.d, rng), rng.random((1000, function.d))
    y, y_test = (function(function.from_unit(points)) for points in (x, x_test))
    return Case(function.name, x, y + rng.normal(0, noise * y_test.std(), n), x_test, y_test)


def of_functions(
    functions: Iterable[vlse.Function], runs_per_input: int, replicates: int, noise: float = 0.0
) -> Iterator[Case]:
    for function in functions:
        for replicate in range(replicates):
            case = drawn(function, runs_per_input * function.d, replicate, noise)
            if np.ptp(case.y) > 0 and case.y_test.std() > 0:
                yield case


def of_duqling(replicates: int) -> Iterator[Case]:
    """The study's cases at n = 1,000, with outputs in units of its sigma."""
    for label, sigma in pd.read_csv(DUQLING, index_col=0).sigma.items():
        name, _, argument = label.rstrip(")").partition("(a=")
        a = ast.literal_eval(argument or "[]")
        function = vlse.functions.get(name, d=len(a), a=a) if a else vlse.functions.get(name)
        for replicate in range(replicates):
            case = drawn(function, 1000, replicate)
            yield case._replace(name=label, y=case.y / sigma, y_test=case.y_test / sigma)


def of_simulators(replicates: int) -> Iterator[Case]:
    """Random splits of the data sets under VLSE_DATA: 10 runs an input, or 3/4 of all, to fit."""
    for name, (x, y) in _simulators(Path(os.environ["VLSE_DATA"])).items():
        for replicate in range(replicates):
            order = np.random.default_rng(replicate).permutation(len(y))
            train, test = np.split(order, [min(10 * x.shape[1], 3 * len(y) // 4)])
            yield Case(name, x[train], y[train], x[test], y[test])


def _simulators(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    def read(*names: str, **options: object) -> np.ndarray:
        return np.concatenate([np.loadtxt(folder / name, **options) for name in names])

    csv = {"delimiter": ",", "skiprows": 1}
    volcano, climate = read("volcano.csv", **csv), read("goldstein/goldstein.csv", **csv)
    nuclear = read("irsn5d/dataIRSN5D.txt", "irsn5d/testIRSN5D.txt", skiprows=1)
    relief = read("diamond/train.csv", "diamond/test.csv", **csv)
    plate = read("al5083/design_first200.txt", skiprows=1)
    speeds = read("al5083/features104_first200.csv", **csv)
    return {
        "volcano": (volcano[:, 1:3], volcano[:, 3]),
        "Nilson-Kuusk": (
            read("nilson_kuusk/training.txt", "nilson_kuusk/in_5_150.txt"),
            read("nilson_kuusk/out_5_100.txt", "nilson_kuusk/out_5_150.txt"),
        ),
        "IRSN": (nuclear[:, :5], nuclear[:, 5]),
        "DIAMOND, day 2": (relief[:, :13], relief[:, 13]),
        "DIAMOND, day 6": (relief[:, :13], relief[:, 17]),
        "Goldstein, temperature": (climate[:, 1:19], climate[:, 25]),
        "Al-5083, V4": (plate, speeds[:, 3]),
        "Al-5083, V10": (plate, speeds[:, 9]),
    }
