"""The Arctic sea-ice code: figures 4 to 6 and 19 to 21. It has run only on stand-in data."""

import pandas as pd

import pytest_vlse as vlse

from .data import files_or_skip
from .methods import evaluate, every_method, study

RUNS, INPUTS, OUTPUTS = 157, 13, 4
ORIGIN = "They are listed with the paper in the University of British Columbia's cIRcle, 1.0302078."


def read(path, columns):
    table = pd.read_csv(path, sep=r"\s+").drop(columns="Case", errors="ignore")
    if table.shape != (RUNS, columns):
        raise vlse.InputError(
            f"{path} has {len(table)} rows of {table.shape[1]} values under its first line; "
            f"expected {RUNS} rows of {columns}, separated by blanks, under a line of names. "
            "Add the names, or remove other columns; run numbers may stay if headed Case."
        )
    return table


x_path, y_path = files_or_skip(["ice-x.txt", "ice-y.txt"], ORIGIN)
x, outputs = read(x_path, INPUTS), read(y_path, OUTPUTS)


@study(functions=[vlse.Dataset(f"sea_ice_{name}", x, y) for name, y in outputs.items()], sizes=130)
@every_method()
def test_sea_ice(vlse_case, method):
    evaluate(vlse_case, method)
